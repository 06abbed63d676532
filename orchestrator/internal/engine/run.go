package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"coppice/agents"
	"coppice/configs"
	"coppice/messaging"
	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/repository"
	"coppice/worktree"
)

// run is a stored run and what the engine derives from it.
type run struct {
	record.Run
	config  configs.Config
	confine *worktree.Confinement
	clone   string
	asks    []record.Ask
	tasks   []*task
	notices []record.Notice
	reports []record.Report

	position messaging.Position
	stored   record.Run
	unstored record.Update
	dirty    map[*task]bool
	shown    map[*task]bool // may have a new status to tell of
	epoch    int64          // tells this copy's versions from another's
	version  uint64
	watchers []func()

	// A run with no repo is dormant: a crash took its environment.
	env  []string
	repo *repository.Repo
	kits []func() (*agents.Kit, error)
	// host is set for a run from another clone, which has only the authority that this machine gives.
	host *authority.Machine
	// replicated is the last commit of its own branch that this daemon has stored for a standby.
	replicated string
	// borrowedEnv is set while the environment is only that of the command that recovered the run.
	borrowedEnv bool
	seeksEnv    bool              // for a sleeper that is due
	foundLanded map[string]string // commits by change id, from recovery

	graph
	ready      []*task              // may start when there is a place
	running    map[*task]bool       // hold a lease
	waiting    map[*task]bool       // those of them that have waits
	waitlists  map[demand]*waitlist // in a cluster, the ready tasks
	parked     []*task              // wait for a red target to move
	unfinished int
	spawned    int
	announcing int
	stage      stage
	whenEnded  []func()
}

// task is a stored task and what the engine knows of it in this life.
type task struct {
	spec record.Spec
	record.State
	run     *run
	index   int
	version uint64

	told          record.Status // by the last event
	activity, dir string
	unmet         int  // needs that have not succeeded
	claimed       bool // a worker holds the current attempt
	closing       bool // its ending is decided, and its branch is being made
	idle          bool // its model has finished, and waits for a command in the background
	mayHaveLanded bool
	blocked       bool // its landing waits for the user
	standing      standing
	seat          seat
	children      []*task
	waits         []wait
	whenEnded     []func()
}

func newRun(h record.History) *run {
	r := &run{
		Run: h.Run, stored: h.Run, config: h.Settings.Config, confine: h.Settings.Confine, clone: h.Settings.Clone,
		asks: h.Asks, notices: h.Notices, position: h.Position,
		dirty: map[*task]bool{}, shown: map[*task]bool{}, running: map[*task]bool{}, waiting: map[*task]bool{},
		epoch: time.Now().UnixNano(), version: 1, reports: h.Reports,
	}
	for index, spec := range h.Specs {
		r.link(&task{spec: spec, State: h.States[index], run: r, index: index, version: 1, told: h.States[index].Status})
	}
	return r
}

func (r *run) link(t *task) {
	r.tasks = append(r.tasks, t)
	if parent := t.parent(); parent != nil {
		parent.children = append(parent.children, t)
		if t.spec.Judges == nil {
			r.spawned++
		}
	}
}

func (t *task) parent() *task {
	if t.spec.Spawn == nil {
		return nil
	}
	return t.run.tasks[t.spec.Spawn.Parent]
}

func (t *task) ref() record.AttemptRef {
	return record.AttemptRef{TaskRef: record.TaskRef{Run: t.run.ID, Task: t.index}, Attempt: t.Attempt}
}

func (t *task) hasModel() bool { return t.spec.Prompt != "" && t.spec.Given == nil }

// addTask appends a pending task. The caller brings the graph up to date.
func (e *Engine) addTask(r *run, spec record.Spec) *task {
	t := &task{State: record.State{Status: record.Pending}, run: r, index: len(r.tasks), spec: spec}
	r.link(t)
	r.Tasks = len(r.tasks)
	e.setSpec(t, spec)
	return t
}

func (e *Engine) setSpec(t *task, spec record.Spec) {
	if t.run.unstored.Specs == nil {
		t.run.unstored.Specs = map[int]record.Spec{}
	}
	t.spec, t.run.unstored.Specs[t.index] = spec, spec
	e.changed(t)
}

func (e *Engine) configure(r *run, settings record.Settings) {
	r.config, r.confine, r.clone, r.unstored.Settings = settings.Config, settings.Confine, settings.Clone, &settings
	e.touch(r)
}

// changed marks a task's state for storing.
func (e *Engine) changed(t *task) {
	t.run.dirty[t] = true
	e.show(t, t.activity)
}

// show tells watchers what a task is doing.
func (e *Engine) show(t *task, activity string) {
	e.touch(t.run)
	t.activity, t.version, t.run.shown[t] = activity, t.run.version, true
}

func (e *Engine) touch(r *run) {
	r.version++
	e.touched[r] = true
}

// maxNotices keeps a run that complains for days from filling the store.
const maxNotices = 1000

// notify tells the run's followers something, unless they were just told.
func (e *Engine) notify(r *run, text string) {
	notice := record.Notice{Time: time.Now(), Text: text}
	recent := r.notices[max(0, len(r.notices)-5):]
	if len(r.notices) >= maxNotices || slices.ContainsFunc(recent, func(n record.Notice) bool { return n.Text == notice.Text }) {
		return
	}
	r.notices = append(r.notices, notice)
	r.unstored.Notices = append(r.unstored.Notices, notice)
	e.touch(r)
}

// store writes what changed since the last call, as one record.
func (r *run) store(ctx context.Context, bus *messaging.Bus, stored func(before record.Run, update record.Update)) error {
	update := r.unstored
	update.Events = r.takeEvents()
	if r.Run == r.stored && len(r.dirty) == 0 && update.Settings == nil && update.Events == nil {
		return nil
	}
	update.Run, update.States = r.Run, make(map[int]record.State, len(r.dirty))
	for t := range r.dirty {
		update.States[t.index] = t.State
	}
	position, err := record.Runs.Append(ctx, bus, r.ID, r.position, update)
	if err != nil {
		return fmt.Errorf("run %s: %w", r.ID, err)
	}
	stored(r.stored, update)
	r.position, r.stored, r.unstored, r.dirty = position, r.Run, record.Update{}, map[*task]bool{}
	return nil
}
