package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"coppice/internal/proc"
	"coppice/messaging"
	"coppice/orchestrator/internal/repository"
)

const (
	poll = 5 * time.Millisecond
	// patience is how long a daemon may hold its lock without answering: it
	// pins every busy slot when it starts after a crash, and when it ends.
	patience = 5 * time.Minute
	maxLog   = 1 << 20
)

// DialIfAlive connects to the daemon, waiting for one that is starting. If there
// is none, the error is messaging.ErrDisconnected.
func (h Home) DialIfAlive(ctx context.Context) (*messaging.Bus, error) {
	for since := time.Now(); ; time.Sleep(poll) {
		bus, err := h.Dial()
		if !errors.Is(err, messaging.ErrDisconnected) || !h.Occupied() || ctx.Err() != nil || time.Since(since) > patience {
			return bus, err
		}
	}
}

// Dial connects to a daemon that answers now. Without one, the error is messaging.ErrDisconnected.
func (h Home) Dial() (*messaging.Bus, error) {
	if err := h.secureSocketDir(); err != nil {
		return nil, err
	}
	return messaging.Dial(h.Socket())
}

// Ensure connects to the daemon, first starting executable for dir if there is
// none. Of many callers at once, one starts it, and is told so.
func (h Home) Ensure(ctx context.Context, executable, dir string, env func() []string) (bus *messaging.Bus, started bool, err error) {
	if bus, err := h.Dial(); !errors.Is(err, messaging.ErrDisconnected) {
		return bus, false, err
	}
	if err := h.create(); err != nil {
		return nil, false, err
	}
	starter := flock.New(h.path("start.lock"))
	if _, err := starter.TryLockContext(ctx, poll); err != nil {
		return nil, false, err
	}
	defer func() { _ = starter.Close() }() // so does the process's end

	var child *proc.Process
	for since := time.Now(); time.Since(since) < patience; time.Sleep(poll) {
		if bus, err := h.Dial(); !errors.Is(err, messaging.ErrDisconnected) || ctx.Err() != nil {
			return bus, child != nil, errors.Join(err, ctx.Err())
		}
		if child != nil {
			select {
			case <-child.Done():
				return nil, false, h.explainExit(child.Wait())
			default:
			}
		} else if !h.Occupied() {
			if child, err = h.spawn(executable, dir, env()); err != nil {
				return nil, false, fmt.Errorf("start the daemon: %w", err)
			}
		}
	}
	return nil, false, fmt.Errorf("a daemon holds %s but does not answer on %s; see %s", h.path("daemon.lock"), h.Socket(), h.Log())
}

// Occupied reports whether a daemon lives here, be it starting, standing by, serving or ending.
func (h Home) Occupied() bool {
	probe := flock.New(h.path("daemon.lock"), flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryLock()
	_ = probe.Close()
	return err == nil && !free
}

// AwaitExit returns when the daemon's process has ended.
func AwaitExit(ctx context.Context, pid int) error {
	for proc.Alive(pid) && ctx.Err() == nil {
		time.Sleep(poll)
	}
	return ctx.Err()
}

func (h Home) spawn(executable, dir string, env []string) (*proc.Process, error) {
	flags := os.O_CREATE | os.O_WRONLY | os.O_APPEND
	if info, err := os.Stat(h.Log()); err == nil && info.Size() > maxLog {
		flags |= os.O_TRUNC
	}
	log, err := os.OpenFile(h.Log(), flags, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }() // the child has its own descriptor

	// Runs bring their own keys, so the daemon need not show any to its children.
	env = proc.Without(env, slices.DeleteFunc(proc.ProviderKeys(env), func(name string) bool { return name == proc.ClusterURL })...)
	return proc.Detach(proc.Command{
		Args: []string{executable, "serve", "--idle-exit", "10m", "-C", dir},
		Dir:  "/", Env: env, Stdout: log, Stderr: log,
	})
}

// explainExit tells a daemon that was killed, and is worth starting again, from one that gave up.
func (h Home) explainExit(err error) error {
	if exit, ok := errors.AsType[*proc.ExitError](err); err == nil || ok && exit.Code > 128 {
		return messaging.ErrDisconnected
	}
	return fmt.Errorf("the daemon could not start: %s", h.LastWords())
}

// LastWords returns the end of the daemon's log, and where the rest is.
func (h Home) LastWords() string {
	text, _ := os.ReadFile(h.Log()) // the path is given either way
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	words := lines[len(lines)-1]
	if free, err := repository.FreeSpace(string(h)); err == nil && free < 1<<20 {
		words = "the disk that holds " + string(h) + " is full; free some space"
	}
	return words + " (see " + h.Log() + ")"
}

// AwaitVacancy returns when no daemon holds the home.
func (h Home) AwaitVacancy(ctx context.Context) error {
	for h.Occupied() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(checkEvery):
		}
	}
	return nil
}

// OpenRepo is repository.Open, but starts no git where a living daemon has made its checks already.
func OpenRepo(ctx context.Context, dir string, env []string, procs *proc.Group) (*repository.Repo, error) {
	if repo := repository.Reopen(dir, env, procs); repo != nil {
		if HomeOf(repo.CommonDir()).Occupied() {
			return repo, nil
		}
		repo.Close()
	}
	return repository.Open(ctx, dir, env, procs)
}
