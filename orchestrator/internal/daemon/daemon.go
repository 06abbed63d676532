// Package daemon assembles the one process that serves a repository, and finds
// or starts it for a client.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"coppice/internal/proc"
	"coppice/messaging"
	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/engine"
	"coppice/orchestrator/internal/jobs"
	"coppice/orchestrator/internal/outputs"
	"coppice/orchestrator/internal/post"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/repository"
	"coppice/orchestrator/internal/sessionslot"
	"coppice/orchestrator/internal/tasklist"
	"coppice/orchestrator/internal/telemetry"
	"coppice/orchestrator/internal/worker"
	"coppice/worktree"
)

// ErrRunning is returned when another daemon serves the repository.
var ErrRunning = errors.New("a daemon already serves this repository; `coppice daemon stop` ends it")

// errDone is the cause of an orderly end.
var errDone = errors.New("done")

// Options says how to serve.
type Options struct {
	CommonDir string
	// Dir is the checkout that relative remotes and .worktreeinclude belong to.
	Dir   string
	Env   []string
	Build protocol.Build
	// Strategy is the configured one, which decides whether the daemon needs a namespace. Each run names its own.
	Strategy worktree.Strategy
	// IdleExit ends a daemon that has had no run, job or client for so long. Zero never does.
	IdleExit time.Duration
	Log      *log.Logger
	// JobsPlace has the files that jobs follow.
	JobsPlace   authority.Place
	DraftFiring jobs.Drafter
	// Access names a cluster, if it has a URL. Movable lets a standby in another clone take over,
	// and TakeOver lets this one do so even where the target was not on a remote.
	Access            messaging.Access
	Movable, TakeOver bool
	// Machine reads the settings under which it serves runs from other clones.
	Machine func() (authority.Machine, error)
}

type daemon struct {
	Options
	home    Home
	started time.Time
	end     context.CancelCauseFunc

	procs   *proc.Group
	repo    *repository.Repo
	pool    *worktree.Pool
	lent    *sessionslot.Service
	poolDir string
	server  *messaging.Server
	bus     *messaging.Bus
	office  *office
	post    *post.Office
	tasks   *tasklist.List
	outputs *outputs.Store
	engine  *engine.Engine
	jobs    *jobs.Service

	telemetry *telemetry.Recorder
}

// Serve runs the daemon until it is told to stop, falls idle or ctx ends. In
// the last case active runs are only interrupted: the next daemon carries them on.
// One that loses its place on a cluster stands by again, unless a command started it.
func Serve(ctx context.Context, o Options) error {
	for {
		err := serve(ctx, o)
		if !errors.Is(err, messaging.ErrLeaseLost) || o.IdleExit > 0 || ctx.Err() != nil {
			return err
		}
		o.Log.Print("another orchestrator has taken over")
		o.TakeOver = false
	}
}

func serve(ctx context.Context, o Options) error {
	d := &daemon{Options: o, home: HomeOf(o.CommonDir), started: time.Now()}
	if err := d.home.create(); err != nil {
		return err
	}
	unlock, err := d.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()

	life, end := context.WithCancelCause(ctx)
	defer end(nil)
	d.end, d.procs = end, proc.NewGroup(string(d.home))
	if err := d.openGit(life); err != nil {
		return err
	}
	defer d.repo.Close()
	if d.pool.NeedsNamespace(life, d.Strategy) {
		return d.serveInNamespace(ctx)
	}
	if err := d.recoverSlots(life); err != nil {
		return err
	}
	err = d.withStore(life)
	if err == nil && ctx.Err() == nil && !errors.Is(context.Cause(life), errDone) {
		err = context.Cause(life)
	}
	return errors.Join(err, d.procs.Kill(), d.pool.Close())
}

// openGit ends what a dead daemon left running, so that what it left in slots can be pinned.
func (d *daemon) openGit(ctx context.Context) (err error) {
	if err := d.procs.Kill(); err != nil {
		return fmt.Errorf("end the last daemon's processes: %w", err)
	}
	if d.repo, err = repository.Open(ctx, d.Dir, d.Env, d.procs); err != nil {
		return err
	}
	if d.poolDir, err = d.home.poolDir(d.Env); err != nil {
		return err
	}
	d.pool, err = worktree.NewPool(d.repo.Repo, d.poolDir, "")
	return err
}

// recoverSlots takes back the sessions' worktrees, and pins the work in the others.
func (d *daemon) recoverSlots(ctx context.Context) (err error) {
	if d.lent, err = sessionslot.Open(ctx, sessionslot.Options{Repo: d.repo, Pool: d.pool, Dir: d.home.path("sessions"), Env: d.Env, Log: d.Log}); err != nil {
		return err
	}
	for _, problem := range d.pool.Recover(ctx) {
		d.Log.Print(problem)
	}
	return nil
}

func (d *daemon) withStore(ctx context.Context) (err error) {
	if d.server, err = messaging.StartServer(d.storeDir(), d.Log); err != nil {
		return err
	}
	defer d.server.Close()
	if d.bus, err = d.server.Connect(); err != nil {
		return err
	}
	defer d.bus.Close()
	go func() {
		select {
		case err := <-d.server.Broken():
			d.end(err)
			d.bus.Close() // nobody is to wait for an answer
		case <-ctx.Done():
		}
	}()
	return d.inOffice(ctx, d.withJournals)
}

func (d *daemon) withJournals(ctx context.Context) error {
	if err := errors.Join(record.Runs.Create(ctx, d.bus), record.Transcripts.CreateShared(ctx, d.bus), protocol.Work.Create(ctx, d.bus)); err != nil {
		return err
	}
	return d.work(ctx)
}

func (d *daemon) work(ctx context.Context) (err error) {
	if d.post, err = post.Open(ctx, d.bus, d.end); err != nil {
		return err
	}
	d.post.InClone(d.clone())
	cluster, member, err := d.fleet(ctx)
	if err != nil {
		return err
	}
	d.startTelemetry()
	defer d.telemetry.Close()
	d.engine, err = engine.Start(ctx, engine.Options{
		Telemetry: d.telemetry, Cluster: cluster,
		Bus: d.bus, Repo: d.repo, Pool: d.pool, Procs: d.procs, Mail: d.post, Env: d.Env, QueueDir: d.home.path("queue"), Abort: d.end,
	})
	if err != nil {
		return err
	}
	defer d.engine.Close()
	local, workerErr := worker.Start(ctx, worker.Options{Bus: d.bus, Repo: d.repo, Pool: d.pool, Supplies: d.engine.Supplies, Log: d.Log, Member: member})
	overlaps, overlapsErr := d.watchOverlaps(ctx)
	defer func() {
		d.end(errDone) // all that is closed waits for this
		overlaps.Close()
		d.jobs.Close()
		local.Close()
	}()
	if err := errors.Join(workerErr, overlapsErr, d.startServices(ctx)); err != nil {
		return err
	}
	d.Log.Printf("serving %s as process %d", d.CommonDir, os.Getpid())
	d.carryOn(ctx)
	return d.attend(ctx)
}
