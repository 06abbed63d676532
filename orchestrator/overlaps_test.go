package orchestrator

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

func (s *served) joinIn(name, dir string) record.Session {
	s.t.Helper()
	session, err := protocol.Join.Call(s.t.Context(), s.bus, protocol.JoinRequest{
		Name: name, Token: rand.Text(), PID: os.Getpid(), Dir: filepath.Join(s.repo.Dir, dir),
	})
	s.check(err)
	return session
}

func (s *served) expectWarning(session record.Session, want string) {
	s.t.Helper()
	if mail := s.read(session, 50*time.Second); !strings.Contains(mail, want) || strings.Count(mail, "[Notice") != 1 {
		s.t.Fatalf("%s read %q, want one warning with %q", session.Name, mail, want)
	}
}

func (s *served) expectOverlaps(want string) {
	s.t.Helper()
	overlaps, err := s.Overlaps(s.t.Context())
	s.check(err)
	if got := fmt.Sprint(overlaps); got != want {
		s.t.Fatalf("the overlaps are %s, want %s", got, want)
	}
}

func TestSessionsAreWarnedOnceForEachClash(t *testing.T) {
	t.Parallel()
	s := newServed(t).restart()
	s.repo.Commit("Add", map[string]string{"src/f": "1\n2\n3\n4\n5\n6\n7\n"})
	s.repo.Git("worktree", "add", "-q", "../bob")
	ann, twin, bob := s.joinIn("ann", "."), s.joinIn("twin", "src"), s.joinIn("bob", "../bob")
	write := func(dir, lines string) { s.repo.Write(dir+"/src/f", strings.ReplaceAll(lines, " ", "\n")+"\n") }

	write(".", "ann 2 3 4 5 6 7")
	s.expectOverlaps("[]")
	write("../bob", "1 2 3 4 5 6 bob")
	s.expectOverlaps("[{[ann bob twin]  [src/f] false []}]")

	write("../bob", "bob 2 3 4 5 6 bob")
	s.expectWarning(ann, "that of session/bob:\n| - src/f: your line 1, their line 1")
	s.expectWarning(twin, "that of session/bob")
	s.expectWarning(bob, "that of session/ann + session/twin")

	// Neither another edit nor another daemon repeats it, so the next mail is of the second place.
	write("../bob", "bobby 2 3 4 5 6 bob")
	s.restart().expectOverlaps("[{[ann bob twin]  [src/f] true [{src/f map[ann:[1] bob:[1] twin:[1]]}]}]")
	write(".", "ann 2 3 4 5 6 ann")
	s.expectWarning(bob, "your lines 1, 7, their lines 1, 7")
	s.expectWarning(ann, "your lines 1, 7")

	// A clash that has been settled is news when it comes back, here in bob's commit.
	s.repo.Sh("cd ../bob; git checkout -q src/f")
	s.expectOverlaps("[]")
	write("../bob", "1 2 3 4 5 6 again")
	s.expectWarning(bob, "your line 7, their line 7")
	s.expectWarning(ann, "your line 7")
	s.repo.Sh("cd ../bob; git commit -qam Again")

	s.repo.Git("commit", "-qam", "Land")
	s.expectWarning(bob, "What has landed on main conflicts with your work:\n| - src/f: your line 7, its line 7")
	s.expectOverlaps("[{[bob] main [src/f] true [{src/f map[bob:[7]]}]}]")
	if mail := s.read(ann, 0); mail != "" {
		t.Errorf("ann, whose work has landed, read %q", mail)
	}
}

func TestIdleCheckoutsStartNoProcess(t *testing.T) {
	t.Parallel()
	trace := filepath.Join(t.TempDir(), "trace")
	s := newServed(t, "GIT_TRACE="+trace).restart()
	s.repo.Sh("git worktree add -q ../bob; git pack-refs --all; echo ann >README; echo bob >../bob/README")
	ann := s.joinIn("ann", ".")
	s.joinIn("bob", "../bob")
	s.expectWarning(ann, "README")
	// A poll would come at least once a second, so there would never be so long a silence.
	for deadline, before := time.Now().Add(time.Minute), ""; ; <-time.After(1600 * time.Millisecond) {
		now := s.repo.At("/").Read(trace)
		if now == before {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("git keeps running:\n%s", now[len(before):])
		}
		before = now
	}
}
