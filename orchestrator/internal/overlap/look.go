package overlap

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/repository"
	"coppice/worktree"
)

const (
	// restTime is the least between two snapshots of a tree that keeps changing.
	restTime = 200 * time.Millisecond
	// pollTime is the least between two snapshots of a tree that only may have changed.
	pollTime = time.Second
	// maxFailures is how often in a row a snapshot is tried, short of a new edit.
	maxFailures = 3
)

// tree is the files of one author.
type tree struct {
	author
	progress
	// known is set once delta is the work of the present, and not what an earlier attempt or daemon left.
	known bool
	// paths are those of noted, the latest delta that the ration has been told of.
	noted *repository.Delta
	paths []string

	// An agent's are read through the worker that has its attempt.
	attempt record.AttemptRef
	running bool
	// A checkout's are watched, or shown by a session in another clone. home is its own target.
	watch *watch
	shown *shown
	home  worktree.Target
}

func (t *tree) isCheckout() bool { return t.watch != nil || t.elsewhere }

// progress says how well a tree's files are known.
type progress struct {
	// stale is set when they have changed, and blind while they can change unnoticed.
	stale, blind bool
	// written holds the files that have made it stale, if all are known.
	written []string
	// writes is set once the worker has said anything. It says nothing of a read-only agent.
	writes bool
	// looking is set while a snapshot is under way, and justSeen in the step in which it comes in.
	looking, justSeen bool
	failures          int
	// began and ended are the times of the latest snapshot that has come in.
	began, ended time.Time
	cost         time.Duration
}

func (t *tree) hear(notice protocol.EditNotice) {
	if !t.blind && !t.stale && notice.Commands > 0 {
		t.ended = time.Now() // a quick command needs no poll
	}
	if notice.Path != "" && (!t.stale || t.written != nil) {
		t.written = append(t.written, notice.Path)
	} else if notice.Wrote {
		t.written = nil
	}
	t.writes, t.stale, t.blind = true, t.stale || notice.Wrote, notice.Commands > 0
}

// retake asks for a snapshot, if t is a tree whose files can be changing.
func (t *tree) retake() {
	if t != nil && (t.writes || t.watch != nil || t.shown != nil) {
		t.stale, t.written = true, nil
	}
}

func (t *tree) close() {
	if t.watch != nil {
		t.watch.close()
	}
}

// due reports whether to take a snapshot now. However many trees are polled, they take half of a core between them.
func (t *tree) due(polled int) bool {
	rested := time.Since(t.ended)
	return !t.looking && (t.stale && rested >= min(max(restTime, t.cost), pollTime) ||
		t.blind && rested >= max(pollTime, 2*t.cost*time.Duration(polled)))
}

// sight is the result of one snapshot.
type sight struct {
	delta *repository.Delta
	// The rest is for a checkout.
	landing worktree.Target
	tip     string
	blind   bool
}

// look starts the snapshots that are due. None waits for another, since a commit hook can hold one up for long.
func (s *Service) look(ctx context.Context) {
	polled := 0
	for _, t := range s.trees {
		if t.blind {
			polled++
		}
		s.ration.note(t)
	}
	if len(s.trees) == 0 {
		clear(s.ration.authors)
	}
	due := slices.DeleteFunc(slices.Collect(maps.Values(s.trees)), func(t *tree) bool { return !t.due(polled) })
	slices.SortFunc(due, func(a, b *tree) int { return a.ended.Compare(b.ended) })
	for _, t := range due {
		if !s.ration.allows(t) {
			continue
		}
		t.stale, t.written, t.looking = false, nil, true
		attempt, began := t.attempt, time.Now()
		snapshot := func() (sight, error) { return s.peek(ctx, attempt) }
		if t.watch != nil {
			targets := s.targetsFor(t)
			snapshot = func() (sight, error) { return s.scan(ctx, t.watch, targets) }
		} else if sent := t.shown; sent != nil {
			targets := s.targetsFor(t)
			snapshot = func() (sight, error) { return s.place(ctx, sent, targets) }
		}
		s.jobs.Go(func() {
			seen, err := snapshot()
			cost := time.Since(began)
			s.post(func() {
				if t.looking && t.attempt == attempt { // else the attempt is over
					t.looking, t.began, t.ended, t.cost = false, began, time.Now(), cost
					s.saw(t, seen, err)
				}
			})
		})
	}
}

// targetsFor lists the branches that a checkout's work may grow from, its own target first.
func (s *Service) targetsFor(t *tree) []worktree.Target {
	others := map[worktree.Target]bool{}
	for _, other := range s.trees {
		if !other.isCheckout() && other.landing != t.home {
			others[other.landing] = true
		}
	}
	sorted := slices.SortedFunc(maps.Keys(others), func(a, b worktree.Target) int { return strings.Compare(a.Branch, b.Branch) })
	return append([]worktree.Target{t.home}, sorted...)
}

func (s *Service) peek(ctx context.Context, attempt record.AttemptRef) (seen sight, err error) {
	work, err := protocol.Peek.Call(ctx, s.Bus, attempt)
	if err == nil && !work.IsZero() {
		seen.delta, err = s.Repo.Delta(ctx, work)
	}
	return seen, err
}

func (s *Service) scan(ctx context.Context, w *watch, targets []worktree.Target) (seen sight, err error) {
	blind := !w.arm(ctx)
	work, landing, err := w.folder.Snapshot(ctx, targets)
	if err == nil {
		seen, err = s.measure(ctx, work, landing)
	}
	seen.blind = blind
	return seen, err
}

// measure reads a checkout's work, and where its target is now.
func (s *Service) measure(ctx context.Context, work worktree.Change, landing worktree.Target) (seen sight, err error) {
	if seen.landing = landing; work.IsZero() {
		return seen, nil
	}
	seen.tip, _ = s.Repo.Tip(ctx, landing) // there may be no target
	seen.delta, err = s.Repo.Delta(ctx, work)
	return seen, err
}

func (s *Service) saw(t *tree, seen sight, err error) {
	if t.watch != nil {
		t.blind = seen.blind
	}
	_, released := errors.AsType[messaging.Refusal](err)
	switch {
	case released:
		return
	case errors.Is(err, repository.ErrMoving):
		t.stale, t.began = true, time.Time{}
		return
	case err != nil:
		if t.failures++; t.failures == maxFailures {
			s.Log.Printf("overlaps: %s: %v", t.members[0].FullName(), err)
			t.delta, s.changed = nil, true // its folder may be gone
		}
		t.stale = t.stale || t.failures < maxFailures
		return
	}
	if t.isCheckout() {
		s.changed = s.changed || t.tip != seen.tip || t.landing != seen.landing
		t.landing, t.tip = seen.landing, seen.tip
	}
	same := t.delta == nil && seen.delta == nil || t.delta != nil && seen.delta != nil && t.delta.Change == seen.delta.Change
	if !same {
		t.delta = seen.delta
	}
	s.changed = s.changed || !same || !t.known
	t.known, t.justSeen, t.failures = true, true, 0
}
