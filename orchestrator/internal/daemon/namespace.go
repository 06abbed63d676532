package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"coppice/internal/proc"
	"coppice/orchestrator/internal/protocol"
	"coppice/worktree"
)

// lock makes this process the repository's daemon. One in a namespace is that by its parent's lock.
func (d *daemon) lock(ctx context.Context) (unlock func(), err error) {
	if proc.InNamespace() {
		if err := ownSSHSettings(string(d.home)); err != nil {
			d.Log.Printf("ssh may refuse the system's settings: %v", err)
		}
		return func() {}, nil
	}
	lock := flock.New(d.home.path("daemon.lock"))
	// A client that asks whether a daemon lives holds the lock for a moment.
	briefly, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	if _, err := lock.TryLockContext(briefly, poll); errors.Is(err, context.DeadlineExceeded) {
		return nil, ErrRunning
	} else if err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil // so does the process's end
}

// serveInNamespace has a copy of this program serve, in a namespace where it may mount
// overlays. This process stays outside: only from there could it end a dead daemon's processes.
func (d *daemon) serveInNamespace(ctx context.Context) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	args := []string{executable, "serve", "-C", d.Dir}
	if d.IdleExit > 0 {
		args = append(args, "--idle-exit", d.IdleExit.String())
	}
	if d.TakeOver {
		args = append(args, "--take-over")
	}
	said := proc.NewOutput(4 << 10)
	inner, err := proc.Detach(proc.Command{Args: args, Dir: "/", Env: d.Env, Stderr: io.MultiWriter(said, d.Log.Writer()), Namespace: true})
	if err != nil {
		return fmt.Errorf("start the daemon in a user namespace: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = syscall.Kill(inner.PID(), syscall.SIGTERM) })() // it may have ended already
	if err := inner.Wait(); err != nil && ctx.Err() == nil {
		lines := strings.Split(strings.TrimSpace(said.String()), "\n")
		return fmt.Errorf("the daemon in its user namespace ended with %w, after: %s", err, lines[len(lines)-1])
	}
	return nil
}

func (d *daemon) choose(ctx context.Context, wanted worktree.Strategy) (protocol.Choice, error) {
	chosen, why, err := d.pool.Choose(ctx, wanted)
	if err != nil {
		why = err.Error()
	}
	return protocol.Choice{Strategy: chosen, Why: why}, nil
}
