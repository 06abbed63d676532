package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"coppice/internal/git"
)

// errWithdrawn ends the work on a stack that holds a withdrawn change.
var errWithdrawn = errors.New("a change was withdrawn")

// Queue tests changes in batches and lands those that pass. It is safe for concurrent use.
type Queue struct {
	repo     *Repo
	pool     *Pool
	events   QueueEvents
	lander   *lander
	logs     *gateLogs
	verdicts *gateMemory
	// pause is the wait before a blocked or failed step is tried again.
	pause time.Duration

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	vacated *sync.Cond // signals that entries are no longer occupied
	entries map[string]*entry
	lanes   map[Target]*lane
}

// entry is a submission that has no outcome yet.
type entry struct {
	Submission
	gateKey string

	// Guarded by Queue.mu.
	withdrawn, decided bool
	occupied           bool   // by a command or a landing
	interrupt          func() // ends that, unless it is a landing

	// Owned by the lane.
	notBefore time.Time
	blockedBy string
	failures  int
	edits     []git.Edit // nil until they are needed
	layer     layer      // the latest
}

// NewQueue returns a queue that keeps its records and logs in dir. It first
// finishes any landing that a dead daemon recorded there.
func NewQueue(ctx context.Context, pool *Pool, dir string, events QueueEvents) (*Queue, error) {
	repo := pool.repo
	q := &Queue{
		repo: repo, pool: pool, events: events, pause: 500 * time.Millisecond,
		lander:   &lander{dir: filepath.Join(dir, "landings"), slots: pool.dir},
		logs:     &gateLogs{dir: filepath.Join(dir, "gates")},
		verdicts: &gateMemory{},
		entries:  map[string]*entry{}, lanes: map[Target]*lane{},
	}
	q.vacated = sync.NewCond(&q.mu)
	if err := errors.Join(os.MkdirAll(q.lander.dir, 0o700), os.MkdirAll(q.logs.dir, 0o700)); err != nil {
		return nil, fmt.Errorf("open merge queue: %w", err)
	}
	for _, problem := range q.lander.recover(ctx, repo.git()) {
		q.report(nil, Progress{Kind: Note, Text: problem.Error()})
	}
	if stale, err := repo.Pins(ctx, stackPins); err == nil {
		_ = repo.Unpin(ctx, slices.Collect(maps.Keys(stale))) // a pin left over only holds garbage
	}
	q.ctx, q.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return q, nil
}

// Submit queues changes and never blocks. Those of one call go into one batch,
// in order. An id that is already queued is ignored.
func (q *Queue) Submit(submissions ...Submission) {
	entries := make([]*entry, len(submissions))
	for i, s := range submissions {
		if !s.ByModel {
			s.Gate.Confine = nil
		}
		entries[i] = &entry{Submission: s, gateKey: s.Gate.key()}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, e := range entries {
		if q.entries[e.ID] != nil || q.ctx.Err() != nil {
			continue
		}
		l := q.lanes[e.Target]
		if l == nil {
			l = &lane{Queue: q, target: e.Target, wake: make(chan struct{}, 1)}
			q.lanes[e.Target] = l
			q.running.Go(l.run)
		}
		q.entries[e.ID], l.waiting = e, append(l.waiting, e)
		l.nudge()
	}
}

// Withdraw returns the ids that are now certain never to land and will get no
// Outcome. The others have had one, or are about to. It waits for a landing in
// progress, and ends a gate run that holds a withdrawn change.
func (q *Queue) Withdraw(ids ...string) (withdrawn []string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	var entries []*entry
	for _, id := range ids {
		if e := q.entries[id]; e != nil {
			e.withdrawn, entries = true, append(entries, e)
			if e.interrupt != nil {
				e.interrupt()
			}
		}
	}
	for _, e := range entries {
		for e.occupied {
			q.vacated.Wait()
		}
		if e.decided {
			continue
		}
		if q.entries[e.ID] == e {
			delete(q.entries, e.ID)
		}
		withdrawn = append(withdrawn, e.ID)
	}
	return withdrawn
}

// ForgetFailures drops the remembered red verdicts.
func (q *Queue) ForgetFailures() { q.verdicts.forgetFailures() }

// Close ends gate runs, lets a landing finish, and waits. What is still queued gets no Outcome.
func (q *Queue) Close() {
	q.mu.Lock()
	q.cancel()
	q.mu.Unlock()
	q.running.Wait()
}

// occupy makes Withdraw wait for the entries until vacate is called, after
// calling interrupt if there is one. It fails if it is too late for that.
func (q *Queue) occupy(entries []*entry, interrupt func()) (vacate func(), err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if slices.ContainsFunc(entries, func(e *entry) bool { return e.withdrawn }) {
		return nil, errWithdrawn
	}
	for _, e := range entries {
		e.occupied, e.interrupt = true, interrupt
	}
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		for _, e := range entries {
			e.occupied, e.interrupt = false, nil
		}
		q.vacated.Broadcast()
	}, nil
}

// interruptibly runs work until one of the entries is withdrawn.
func (q *Queue) interruptibly(entries []*entry, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(q.ctx)
	defer cancel(nil)
	vacate, err := q.occupy(entries, func() { cancel(errWithdrawn) })
	if err != nil {
		return err
	}
	defer vacate()
	if err = work(ctx); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// conclude takes entries out of the queue and returns their outcomes, to be
// delivered. Only a landing overrules a withdrawal, which is waiting for it.
func (q *Queue) conclude(entries []*entry, outcome func(i int) Outcome) (outcomes []Outcome) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i, e := range entries {
		if e.decided || e.withdrawn && !e.occupied {
			continue
		}
		o := outcome(i)
		o.ID, e.decided = e.ID, true
		delete(q.entries, e.ID)
		outcomes = append(outcomes, o)
	}
	return outcomes
}

// decide gives all the entries the same outcome.
func (q *Queue) decide(outcome Outcome, entries ...*entry) {
	q.deliver(q.conclude(entries, func(int) Outcome { return outcome }))
}

func (q *Queue) deliver(outcomes []Outcome) {
	if len(outcomes) > 0 && q.events.Decided != nil {
		q.events.Decided(outcomes)
	}
}

func (q *Queue) report(entries []*entry, p Progress) {
	for _, e := range entries {
		p.IDs = append(p.IDs, e.ID)
	}
	if q.events.Progressed != nil {
		q.events.Progressed(p)
	}
}

// pending returns those of entries that still want an outcome.
func (q *Queue) pending(entries []*entry) []*entry {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(entries), (*entry).gone)
}

func (e *entry) gone() bool { return e.withdrawn || e.decided }
