// Package overlap tells authors that their unfinished work is about to conflict.
// It snapshots a worktree when that has changed, merges the pairs that share a
// path in the object database, and mails those who can still do something about it.
package overlap

import (
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"
	"sync"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/engine"
	"coppice/orchestrator/internal/post"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/repository"
	"coppice/worktree"
)

const (
	// tick is how often the service asks who is there and where the targets are, which takes no process.
	tick = 250 * time.Millisecond
	// settle lets the edits of one burst share a step.
	settle = 40 * time.Millisecond
)

// Options connects the service to the rest of the daemon.
type Options struct {
	Bus    *messaging.Bus
	Repo   *repository.Repo
	Engine *engine.Engine
	Post   *post.Office
	// SessionTarget returns where sessions' work is meant to land, and how.
	SessionTarget func(context.Context) (worktree.Target, worktree.Gate)
	// Dir is for private indexes, and the record of who has been warned.
	Dir string
	Log *log.Logger
}

// Service watches everyone's unfinished work. One goroutine owns its state.
type Service struct {
	Options
	wake chan struct{}
	jobs sync.WaitGroup
	// tests holds what cancels each TestTogether, by its id.
	tests sync.Map

	mu     sync.Mutex
	edits  []protocol.EditNotice
	posted []func()
	files  map[record.Address][]string
	shown  map[record.Address]*shown
	closed bool

	// The rest belongs to the loop.
	trees   map[string]*tree
	folders map[string]*repository.Folder // by a session's Dir; nil if that is in no checkout
	tips    map[worktree.Target]tip
	judge   *judge
	pairs   []*pair
	ledger  *ledger
	ration  ration
	waiters []waiter
	// changed is set when the pairs have to be worked out again.
	changed bool
	// nextSpare is when merges that will probably be clean may have another turn.
	nextSpare time.Time
}

// Start watches until ctx ends.
func Start(ctx context.Context, o Options) (*Service, error) {
	s := &Service{
		Options: o, wake: make(chan struct{}, 1), judge: newJudge(o.Repo), ledger: openLedger(filepath.Join(o.Dir, "warned")),
		trees: map[string]*tree{}, folders: map[string]*repository.Folder{}, tips: map[worktree.Target]tip{}, ration: newRation(),
		shown: map[record.Address]*shown{},
	}
	err := errors.Join(
		os.RemoveAll(s.indexes()), os.MkdirAll(o.Dir, 0o700),
		protocol.Editing.Listen(o.Bus, s.hear),
		protocol.Overlaps.Handle(ctx, o.Bus, s.list),
		protocol.TestTogether.Handle(ctx, o.Bus, s.testTogether),
		protocol.AbandonTest.Listen(o.Bus, s.abandonTest),
		protocol.WantedWork.Handle(ctx, o.Bus, s.wantedWork),
		protocol.CommonCommits.Handle(ctx, o.Bus, s.commonCommits),
		protocol.ShowWork.Handle(ctx, o.Bus, s.showWork),
	)
	o.Post.Annotate(s.annotate)
	s.jobs.Go(func() { s.loop(ctx) })
	return s, err
}

// Close waits for the service, whose context must have ended.
func (s *Service) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.jobs.Wait()
}

func (s *Service) indexes() string { return filepath.Join(s.Dir, "indexes") }

func (s *Service) loop(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			for _, t := range s.trees {
				t.close()
			}
			return
		case <-ticker.C:
		case <-s.wake:
			time.Sleep(settle)
		}
		if err := s.step(ctx); err != nil && ctx.Err() == nil {
			s.Log.Printf("overlaps: %v", err)
		}
	}
}

// step starts the snapshots that are due, and acts on those that have come in.
func (s *Service) step(ctx context.Context) error {
	// Notices are taken before the roll, so one for an attempt that is not on it is for one that is over.
	s.mu.Lock()
	edits, posted := s.edits, s.posted
	s.edits, s.posted = nil, nil
	s.mu.Unlock()
	if err := s.callRoll(ctx, edits); err != nil {
		return err
	}
	for _, apply := range posted {
		apply()
	}
	s.readTips(ctx)
	s.look(ctx)
	defer s.answerWaiters()
	return s.compare(ctx)
}

// compare judges the pairs in which someone can be warned, and warns them.
func (s *Service) compare(ctx context.Context) (err error) {
	changed := s.changed
	if s.changed = false; changed {
		s.publishFiles()
		s.pairs, err = s.judge.pairUp(ctx, s.authors(), author.listens)
	}
	merged, mergeErr := s.mergeSome(ctx)
	if changed || merged {
		err = errors.Join(err, s.warn(ctx))
	}
	return errors.Join(err, mergeErr)
}

func (s *Service) hear(notice protocol.EditNotice) {
	s.mu.Lock()
	s.edits = append(s.edits, notice)
	s.mu.Unlock()
	if notice.Wrote {
		s.nudge()
	}
}

// post hands a change of state to the loop. It never blocks.
func (s *Service) post(apply func()) {
	s.mu.Lock()
	s.posted = append(s.posted, apply)
	s.mu.Unlock()
	s.nudge()
}

func (s *Service) nudge() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Service) publishFiles() {
	files := map[record.Address][]string{}
	for _, a := range s.authors() {
		for _, member := range a.members {
			files[member.Address] = a.delta.Paths()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files = files
}

// annotate fills in the directory's column of the files being changed.
func (s *Service) annotate(entry *protocol.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry.Files = s.files[entry.Address]
}
