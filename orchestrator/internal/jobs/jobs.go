// Package jobs is the daemon's service that turns slots into runs, and tells a
// person who is away what needs them. A firing is stored, with its run's id,
// before that run starts; after a crash the id tells whether it did.
package jobs

import (
	"context"
	"errors"
	"log"
	"sync"
	"time"

	"coppice/configs"
	"coppice/internal/proc"
	"coppice/messaging"
	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/httpport"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/repository"
	"coppice/orchestrator/internal/trigger"
	"coppice/scheduler"
)

const (
	// glance bounds every wait for a slot, since timers stand still while the machine sleeps.
	glance = 2 * time.Second
	// maxStarting bounds the git processes of jobs that are due together.
	maxStarting = 8
)

// Options connects the service to the rest of the daemon.
type Options struct {
	Bus   *messaging.Bus
	Repo  *repository.Repo
	Procs *proc.Group
	// Place has the main checkout and the daemon's environment.
	Place authority.Place
	// Dir holds tokens and payloads.
	Dir   string
	Draft Drafter
	// Protect is given the paths of all jobs' task files, whenever they change.
	Protect func(paths []string)
	// Configured is given the daemon's configuration, each time that the service has looked at its files.
	Configured func(configs.Config)
	// Abort ends the daemon. The service calls it when the store cannot be written.
	Abort context.CancelCauseFunc
	Log   *log.Logger
}

// Service holds a repository's jobs.
type Service struct {
	Options
	ctx      context.Context
	work     sync.WaitGroup
	wake     chan struct{}
	starting chan struct{}

	mu       sync.Mutex
	table    *scheduler.Timetable
	byID     map[string]*job
	byName   map[string]*job
	files    map[string]int // the number of jobs that have each path
	spending spending
	notices  notices

	config configs.Config
	// stamp tells when the files that config came from have changed.
	stamp    string
	problems []string

	triggers httpport.Port
}

// job is a definition and its progress.
type job struct {
	record.Job
	plan scheduler.Plan
	step record.JobStep
	// position is that of step, or zero if not known.
	position messaging.Position
	// lent is the environment of the last command that added, resumed or ran the job.
	lent   []string
	firing *firing
}

// Start loads the jobs, carries on the firings that an earlier daemon left, and works until ctx ends.
func Start(ctx context.Context, o Options) (*Service, error) {
	s := &Service{
		Options: o, ctx: ctx, wake: make(chan struct{}, 1), starting: make(chan struct{}, maxStarting),
		byID: map[string]*job{}, byName: map[string]*job{}, files: map[string]int{},
		notices: notices{gathering: map[string]bool{}, pushed: map[string]int{}},
	}
	s.triggers = httpport.Port{What: "triggers", Handler: trigger.Handler(deliveries{s}), Log: o.Log}
	s.table = scheduler.NewTimetable(s.storeStep, NewID)
	s.config, _, _ = configs.Load(configs.Sources{}) // the defaults always load
	left, err := s.recover()
	if err != nil {
		return nil, err
	}
	// Before any client can lend these runs an environment without their keys.
	for _, f := range left {
		<-f.begun
		s.personWanted(protocol.PersonWanted{Run: f.Run}) // the last daemon may have ended before it told of a question
	}
	s.work.Go(s.loop)
	return s, s.handle()
}

func (s *Service) recover() (left []*firing, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	unsent := s.filesEnding(noticeSuffix)
	if err := errors.Join(s.load(), s.refresh()); err != nil {
		return nil, err
	}
	s.resend(unsent)
	for _, j := range s.byID {
		if s.carryOut(j); j.firing != nil {
			left = append(left, j.firing)
		}
	}
	return left, nil
}

// Close waits for the service, whose context must have ended. One that never started is nil.
func (s *Service) Close() {
	if s == nil {
		return
	}
	s.mu.Lock()
	s.triggers.Close()
	s.mu.Unlock()
	s.work.Wait()
}

// Active counts the jobs that need the daemon: those that can fire, or are firing.
func (s *Service) Active() (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.byID {
		if j.firing != nil || j.status() == active {
			count++
		}
	}
	return count
}

func (s *Service) loop() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-timer.C:
		case <-s.wake:
		}
		wait, _ := locked(s, func() (time.Duration, error) { // an error has ended the daemon
			if next := s.table.Next(); !next.IsZero() {
				return min(glance, time.Until(next)), nil
			}
			return glance, nil
		})
		timer.Reset(wait)
	}
}

// locked runs use when the settings are current and all slots up to now are decided.
func locked[T any](s *Service, use func() (T, error)) (none T, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return none, messaging.ErrDisconnected
	}
	err = s.refresh()
	for due, now := true, time.Now(); due && err == nil; {
		due, err = s.table.Step(now)
	}
	if err != nil {
		return none, err
	}
	before := s.table.Next()
	defer func() {
		if !s.table.Next().Equal(before) {
			select {
			case s.wake <- struct{}{}:
			default:
			}
		}
	}()
	return use()
}

// background runs work, which Close waits for. The caller holds the lock.
func (s *Service) background(work func()) {
	if s.ctx.Err() == nil {
		s.work.Go(work)
	}
}
