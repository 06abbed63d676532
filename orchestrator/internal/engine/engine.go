// Package engine decides what happens to runs and tasks. One goroutine owns all
// state. What it changes is stored before anything is done or said about it.
package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"coppice/internal/proc"
	"coppice/messaging"
	"coppice/orchestrator/internal/post"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/repository"
	"coppice/orchestrator/internal/telemetry"
	"coppice/worktree"
)

// Engine is the orchestrator of one repository.
type Engine struct {
	ctx   context.Context
	abort context.CancelCauseFunc
	bus   *messaging.Bus
	repo  *repository.Repo
	procs proc.Launcher
	queue *worktree.Queue
	mail  *post.Office
	env   []string
	meter *telemetry.Recorder

	mu         sync.Mutex
	steps      []func()
	wake       chan struct{}
	jobs       sync.WaitGroup
	collecting sync.Mutex
	supplies   sync.Map   // authority.Supplies by run id
	answering  sync.Mutex // guards unanswered
	unanswered []record.TaskRef
	oldMail    sync.Once

	// The rest belongs to the loop.
	headers   map[string]record.Run
	order     []string // run ids, the last started or resumed last
	active    map[string]*run
	lastEnded *run // kept for its watchers
	touched   map[*run]bool
	effects   []func()
	submitted map[string]*task // by change id
	outbox    []worktree.Submission
	lines     map[worktree.Target]*line
	alarms    alarms
	fleet     *fleet // nil without a cluster
	closing   bool
	jobFiles  []string // globs of the paths that are protected in every run
}

// Options connects an engine to the rest of the daemon.
type Options struct {
	Bus   *messaging.Bus
	Repo  *repository.Repo
	Pool  *worktree.Pool
	Procs proc.Launcher
	Mail  *post.Office
	// Env is the daemon's. After a restart it serves a sleeper that is due before any command has come.
	Env []string
	// Telemetry is told of all that is stored.
	Telemetry *telemetry.Recorder
	// QueueDir holds the merge queue's files.
	QueueDir string
	// Cluster is nil when the daemon's own worker is the only one.
	Cluster *Cluster
	// Abort ends the daemon. The engine calls it when the store cannot be written.
	Abort context.CancelCauseFunc
}

// Start recovers what an earlier daemon left, and works until ctx ends.
func Start(ctx context.Context, o Options) (*Engine, error) {
	e := &Engine{
		ctx: ctx, abort: o.Abort, bus: o.Bus, repo: o.Repo, procs: o.Procs, mail: o.Mail, env: o.Env, meter: o.Telemetry,
		wake: make(chan struct{}, 1), fleet: newFleet(o.Cluster),
		headers: map[string]record.Run{}, active: map[string]*run{}, touched: map[*run]bool{},
		submitted: map[string]*task{}, lines: map[worktree.Target]*line{}, alarms: alarms{tasks: map[*task]bool{}},
	}
	var err error
	e.queue, err = worktree.NewQueue(ctx, o.Pool, o.QueueDir, worktree.QueueEvents{
		Decided:    func(outcomes []worktree.Outcome) { e.post(func() { e.decided(outcomes) }) },
		MayLand:    e.mayLand,
		Progressed: func(progress worktree.Progress) { e.post(func() { e.progressed(progress) }) },
	})
	if err != nil {
		return nil, err
	}
	if err := e.recoverAll(); err != nil {
		e.queue.Close()
		return nil, fmt.Errorf("recover runs: %w", err)
	}
	e.jobs.Go(e.loop)
	return e, e.listen()
}

// Close waits for the engine, whose context must have ended.
func (e *Engine) Close() {
	e.queue.Close()
	e.jobs.Wait()
}

// loop runs every step that has arrived, stores the result with one write for
// each run, and only then lets it have effects.
func (e *Engine) loop() {
	for {
		select {
		case <-e.ctx.Done():
			return
		case <-e.wake:
		}
		e.mu.Lock()
		steps := e.steps
		e.steps = nil
		e.mu.Unlock()
		if e.ctx.Err() != nil {
			return // steps of a shutdown say nothing about the work
		}
		for _, step := range steps {
			step()
		}
		e.advance()
		if err := e.commit(); err != nil {
			e.abort(err)
			return
		}
	}
}

func (e *Engine) commit() error {
	for r := range e.touched {
		if err := r.store(e.ctx, e.bus, e.meter.Stored); err != nil {
			return err
		}
		e.headers[r.ID] = r.Run
		r.notifyWatchers()
	}
	clear(e.touched)
	e.submitOutbox()
	effects := e.effects
	e.effects = nil
	for _, effect := range effects {
		effect()
	}
	return nil
}

// post hands a step to the loop. It never blocks.
func (e *Engine) post(step func()) {
	e.mu.Lock()
	e.steps = append(e.steps, step)
	e.mu.Unlock()
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

func (e *Engine) after(pause time.Duration, step func()) {
	time.AfterFunc(pause, func() { e.post(step) })
}

// onceStored delays an effect until the changes made so far are on disk. It
// runs in the loop, and must neither block nor change state.
func (e *Engine) onceStored(effect func()) { e.effects = append(e.effects, effect) }

// background runs slow work outside the loop, once the changes made so far are
// on disk, and then the step that it returns inside.
func (e *Engine) background(work func() (step func())) {
	e.onceStored(func() { e.jobs.Go(func() { e.post(work()) }) })
}

// await runs step in the loop, and returns what it or a later step passes to
// reply, once the changes made by then are on disk.
func await[T any](e *Engine, step func(reply func(T, error))) (none T, err error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	e.post(func() {
		step(func(value T, err error) { e.onceStored(func() { done <- result{value, err} }) })
	})
	select {
	case got := <-done:
		return got.value, got.err
	case <-e.ctx.Done():
		return none, messaging.ErrDisconnected
	}
}

// ask is await for a step that has its answer at once.
func ask[T any](e *Engine, step func() (T, error)) (T, error) {
	return await(e, func(reply func(T, error)) { reply(step()) })
}
