//go:build linux

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"coppice/internal/gittest"
	"coppice/internal/proc"
)

// rig is a box, and the folders around it: work is writable, and the rest of root readable.
type rig struct {
	t          testing.TB
	root, work string
	files      *gittest.Repo
	policy     Policy
	box        *Box
}

func newRig(t testing.TB, adjust func(*rig)) *rig {
	t.Helper()
	root := t.TempDir()
	r := &rig{t: t, root: root, work: root + "/work"}
	r.files = gittest.Folder(t, root)
	r.files.Write("work/file", "")
	r.files.Write("home/notes", "notes")
	r.policy = Policy{
		Env: []string{"HOME=" + root + "/home", "PATH=" + gittest.Tools(t, "bwrap", "cat", "curl", "sleep", "mkdir", "ln", "env", "setsid", "grep", "mkfifo")},
		Dir: root + "/own", Caches: root + "/caches", Writable: []string{r.work}, Readable: []string{root},
	}
	if adjust != nil {
		adjust(r)
	}
	group := proc.NewGroup(root)
	gittest.Needs(t, Available(t.Context(), group, r.policy.Env))
	r.box = New(group, r.policy)
	t.Cleanup(r.box.Stop)
	return r
}

func (r *rig) command(script string) proc.Command {
	return proc.Command{Args: proc.Shell(script), Dir: r.work, Env: r.policy.Env}
}

func (r *rig) try(script string) (string, error) {
	output, c := proc.NewOutput(1<<16), r.command(script)
	c.Stdout, c.Stderr = output, output
	err := proc.Run(r.t.Context(), r.box, c)
	return strings.TrimSpace(output.String()), err
}

func (r *rig) want(script, want string) {
	r.t.Helper()
	if got, err := r.try(script); err != nil || got != want {
		r.t.Errorf("%s: got %q, %v; want %q", script, got, err, want)
	}
}

func (r *rig) refuses(script, saying string) {
	r.t.Helper()
	got, err := r.try(script)
	if _, failed := errors.AsType[*proc.ExitError](err); !failed || !strings.Contains(got, saying) {
		r.t.Errorf("%s: got %q, %v; want a failure that says %q", script, got, err, saying)
	}
}

func TestFiles(t *testing.T) {
	t.Parallel()
	elsewhere := t.TempDir()
	r := newRig(t, func(r *rig) {
		for _, file := range []string{"home/.ssh/id", "home/.netrc", "home/.local/state/coppice/x", "store/x", "store/slot/x"} {
			r.files.Write(file, "content")
		}
		r.policy.Hidden = []string{r.root + "/store", r.root + "/missing"}
		r.policy.Writable = append(r.policy.Writable, r.root+"/store/slot")
	})
	r.want("echo a >new; echo b >../store/slot/x; echo c >$GOCACHE; cat new ../store/slot/x ../caches/go-build ~/notes", "a\nb\nc\nnotes")
	for _, script := range []string{"echo x >~/notes", "ln -s ~/notes link; echo x >link", "echo x >../own/x", "echo x >../store/y"} {
		r.refuses(script, "Read-only")
	}
	r.want("cat ~/.ssh/id ~/.netrc ~/.local/state/coppice/x ../store/x 2>/dev/null; :", "")
	r.want("grep CapEff /proc/self/status", "CapEff:\t0000000000000000")
	_, _ = r.try("mkdir -p " + elsewhere + "; echo x >" + elsewhere + "/x")
	if entries, _ := os.ReadDir(elsewhere); len(entries) > 0 || r.files.Read("home/notes") != "notes" {
		t.Error("a write left the sandbox")
	}
}

func TestSocketsAreOutOfReach(t *testing.T) {
	t.Parallel()
	var socket string
	r := newRig(t, func(r *rig) {
		socket = r.root + "/home/s"
		listener, err := net.Listen("unix", socket)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = listener.Close() })
	})
	r.want("curl -s -m 5 --unix-socket "+socket+" http://localhost/; echo $?", "7")
}

func TestStartsAlthoughASocketGoesMeanwhile(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	socket, tools := r.root+"/home/s", t.TempDir()
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	programs := gittest.Tools(t, "bwrap", "rm")
	gittest.WriteProgram(t, tools+"/bwrap", fmt.Sprintf("#!/bin/sh\nPATH='%s'\nrm -f '%s'\nexec bwrap \"$@\"\n", programs, socket))
	if err := Available(t.Context(), proc.NewGroup(tools), []string{"HOME=" + r.root + "/home", "PATH=" + tools + ":" + programs}); err != nil {
		t.Error(err)
	}
	if _, err := os.Lstat(socket); err == nil {
		t.Error("the socket never went")
	}
}

func TestVariables(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) {
		r.policy.Env = append(r.policy.Env, "ANTHROPIC_API_KEY=hush", "GH_TOKEN=hush", "db_password=hush", "MINE=sk-hush0123456789abcdef",
			"DATABASE_URL=postgres://u:hush@db/x", "GIT_AUTHOR_NAME=Ann", "TOKENIZERS_PARALLELISM=1", "KEYBOARD=us")
	})
	r.want("{ env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; } 2>/dev/null | grep -ac 'h[u]sh'; :", "0")
	r.want("echo $DATABASE_URL $GIT_AUTHOR_NAME $TOKENIZERS_PARALLELISM $KEYBOARD", "postgres://db/x Ann 1 us")
}

func TestCommands(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	file, err := os.Create(filepath.Join(r.root, "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer closeAll(file)
	c := r.command("cat; exit 3")
	c.Stdin, c.Stdout = strings.NewReader("\xff input"), file
	if exit, ok := errors.AsType[*proc.ExitError](proc.Run(t.Context(), r.box, c)); !ok || exit.Code != 3 || r.files.Read("output") != "\xff input" {
		t.Errorf("got %v and %q", exit, r.files.Read("output"))
	}
	if err := proc.Run(t.Context(), r.box, proc.Command{Args: []string{"missing"}}); !errors.Is(err, proc.ErrNotFound) {
		t.Errorf("a missing program: %v", err)
	}

	r.want("sleep 600 >/dev/null 2>&1 & echo $! >/tmp/kept", "")
	ctx, cancel := context.WithCancel(t.Context())
	p, err := r.box.Start(ctx, r.command("setsid sleep 600 & echo $! >/tmp/next; ln /tmp/next /tmp/killed; wait"))
	if err != nil {
		t.Fatal(err)
	}
	r.want("until [ -e /tmp/killed ]; do sleep 0.01; done", "")
	cancel()
	if err := p.Wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	r.want(`for p in kept killed; do grep -qs 'State:.[RSD]' /proc/$(cat /tmp/$p)/status && echo $p; done; :`, "kept")

	c = r.command("sleep 600")
	c.Timeout = time.Millisecond
	if err := proc.Run(t.Context(), r.box, c); !errors.Is(err, proc.ErrTimeout) {
		t.Errorf("timed out: %v", err)
	}
}

func TestADeadSandboxIsReplaced(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.refuses("echo once >>count; kill -9 $PPID; sleep 600", "")
	r.want("cat count", "once")
}

func TestNoSandboxIsAnError(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	group, env := proc.NewGroup(dir), []string{"PATH=" + dir}
	if err := Available(t.Context(), group, env); err == nil || !strings.Contains(err.Error(), "install bubblewrap") {
		t.Errorf("Available: %v", err)
	}
	err := proc.Run(t.Context(), New(group, Policy{Env: env, Dir: dir, Caches: dir}), proc.Command{Args: proc.Shell(":")})
	if !errors.Is(err, proc.ErrNotFound) {
		t.Errorf("Start: %v", err)
	}
}

func TestAsAnotherUser(t *testing.T) {
	t.Parallel()
	gittest.AsAnotherUser(t, ".")
}

func BenchmarkCommand(b *testing.B) {
	r := newRig(b, nil)
	r.want(":", "")
	for _, l := range []proc.Launcher{r.box.outside, r.box} {
		b.Run(fmt.Sprintf("%T", l), func(b *testing.B) {
			for b.Loop() {
				c := r.command("echo")
				c.Stdout = proc.NewOutput(100)
				if err := proc.Run(b.Context(), l, c); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
