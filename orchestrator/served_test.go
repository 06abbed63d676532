package orchestrator

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"coppice/internal/gittest"
	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/toolbox"
)

// served is a client whose daemon runs in the test's own process, behind its real socket.
type served struct {
	*Client
	t    testing.TB
	repo *gittest.Repo
	bus  *messaging.Bus
	stop func()
}

func newServed(t testing.TB, env ...string) *served {
	t.Helper()
	s := &served{t: t, repo: gittest.New(t, map[string]string{"README": ""}), stop: func() {}}
	s.repo.Env = append(append(s.repo.Env, "COPPICE_PERMISSION_MODE=bypassPermissions"), env...)
	var err error
	s.Client, err = Open(t.Context(), Options{Dir: s.repo.Dir, Env: s.repo.Env, Executable: "/nonexistent"})
	s.check(err)
	t.Cleanup(func() {
		s.stop()
		s.Close()
	})
	return s
}

// restart ends the daemon, if there is one, with no run stopped, and starts another.
func (s *served) restart() *served {
	s.t.Helper()
	s.stop()
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- s.Serve(ctx, ServeOptions{}) }()
	for s.bus = nil; s.bus == nil; s.bus, _ = s.home.DialIfAlive(ctx) {
		select {
		case err := <-ended:
			s.t.Fatal("the daemon ended: ", err)
		default:
		}
	}
	s.stop = func() {
		s.link.drop(nil)
		s.bus.Close()
		cancel()
		s.check(<-ended)
	}
	return s
}

func (s *served) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *served) refused(err error, text string) {
	s.t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		s.t.Fatalf("got %v, want a refusal with %q", err, text)
	}
}

func (s *served) join(name string) record.Session {
	s.t.Helper()
	session, err := protocol.Join.Call(s.t.Context(), s.bus, protocol.JoinRequest{Name: name, Token: rand.Text(), PID: os.Getpid()})
	s.check(err)
	return session
}

func (s *served) send(from record.Session, to, text string) error {
	_, err := protocol.Send.Call(s.t.Context(), s.bus, protocol.SendRequest{From: from.Address, Call: rand.Text(), To: to, Text: text})
	return err
}

func (s *served) caller(session record.Session) toolbox.Caller {
	return toolbox.Caller{Address: session.Address, Use: func(_ context.Context, use func(*messaging.Bus) error) error { return use(s.bus) }}
}
