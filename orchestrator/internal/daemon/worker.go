package daemon

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"coppice/configs"
	"coppice/internal/proc"
	"coppice/messaging"
	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/courier"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/repository"
	"coppice/orchestrator/internal/worker"
	"coppice/worktree"
)

// ErrWorking is returned when the clone has a worker already.
var ErrWorking = errors.New("a worker already runs in this clone; give that one a higher --parallel, or use another clone")

// handBackTime is how long a worker that is told to hurry tries to deliver what it has.
const handBackTime = 20 * time.Second

// WorkerOptions says how to work for an orchestrator on another machine.
type WorkerOptions struct {
	Bus     *messaging.Bus
	Dir     string
	Machine *authority.Machine
	Name    string
	Version string
	// Hurry ends the wait for the tasks that are under way.
	Hurry <-chan struct{}
	Log   *log.Logger
}

var notInWorkerName = regexp.MustCompile(`[^\w.-]+`)

// offerOf describes a worker, under a name that no earlier process had.
func offerOf(name, version string, config configs.Worker) protocol.Worker {
	if name == "" {
		host, _ := os.Hostname() // the rest of the name will do
		name, _, _ = strings.Cut(host, ".")
	}
	return protocol.Worker{
		Name:     fmt.Sprintf("%.40s-%s", notInWorkerName.ReplaceAllString(name, "-"), strings.ToLower(rand.Text()[:5])),
		Parallel: config.Parallel, Labels: config.Labels, Gates: config.Gates, Lease: time.Duration(config.Lease),
		Version: version, Started: time.Now(),
	}
}

// Work takes tasks until ctx ends, and then finishes those that it has. It has a pool,
// processes and a lock of its own, so that it can share a clone with a daemon.
func Work(ctx context.Context, o WorkerOptions) error {
	place := o.Machine.Place
	home := HomeOf(place.CommonDir)
	if err := os.MkdirAll(string(home), 0o700); err != nil {
		return err
	}
	lock := flock.New(home.path("worker.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return ErrWorking
	}
	defer func() { _ = lock.Close() }() // so does the process's end

	procs := proc.NewGroup(home.path("worker"))
	if err := procs.Kill(); err != nil {
		return fmt.Errorf("end the last worker's processes: %w", err)
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	repo, err := repository.Open(life, o.Dir, place.Env, procs)
	if err != nil {
		return err
	}
	defer repo.Close()
	dir, err := home.poolDir(place.Env)
	if err != nil {
		return err
	}
	pool, err := worktree.NewPool(repo.Repo, dir+"/worker", "(a worker's)")
	if err != nil {
		return err
	}
	for _, problem := range pool.Recover(life) {
		o.Log.Print(problem)
	}
	member := &worker.Membership{
		Worker: offerOf(o.Name, o.Version, o.Machine.Config.Worker), Courier: courier.Courier{Bus: o.Bus, Repo: repo}, Machine: o.Machine,
	}
	member.Succeeds = home.succeed(member.Name)
	w, err := worker.Start(life, worker.Options{Bus: o.Bus, Repo: repo, Pool: pool, Log: o.Log, Member: member})
	if err == nil {
		err = o.untilDrained(ctx, w)
		end()
		w.Leave()
	}
	o.Bus.Close() // nothing is to wait for an orchestrator any longer
	w.Close()
	return errors.Join(err, procs.Kill(), pool.Close())
}

// succeed records the clone's worker, and returns the one before. A copy of the clone has none, since the original's may live.
func (h Home) succeed(name string) (last string) {
	host, _ := os.Hostname() // the path alone will mostly do
	place := host + " " + h.id() + " "
	text, _ := os.ReadFile(h.path("worker.name"))
	_ = os.WriteFile(h.path("worker.name"), []byte(place+name), 0o600) // without it, leases end by themselves
	if last, same := strings.CutPrefix(string(text), place); same {
		return last
	}
	return ""
}

func (o WorkerOptions) untilDrained(ctx context.Context, w *worker.Worker) error {
	select {
	case err := <-w.Refused():
		return err
	case <-ctx.Done():
	}
	unfinished, drained := w.Drain()
	if unfinished > 0 {
		o.Log.Printf("draining: %d to finish; another signal hands them back", unfinished)
	}
	select {
	case <-drained:
		return nil
	case <-o.Hurry:
	}
	w.HandBack()
	select {
	case <-drained:
	case <-time.After(handBackTime):
		o.Log.Print("no orchestrator took the work; the next worker in this clone delivers it")
	}
	return ctx.Err()
}
