package jobs

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"coppice/internal/suggest"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// The values of JobView.Status.
const (
	active   = "active"
	paused   = "paused"
	finished = "finished"
)

// These reasons for a pause also decide who can end it.
const (
	pausedByPerson = "the user paused it"
	pausedByModel  = "an agent or a session paused it"
	undeclared     = "it is no longer declared in .coppice.yaml, or that file is not trusted"
)

func (s *Service) handle() error {
	put, list, history := serve(s, s.put), serve(s, s.list), serve(s, s.history)
	return errors.Join(
		protocol.PutJob.Handle(s.ctx, s.Bus, put),
		protocol.ControlJob.Handle(s.ctx, s.Bus, s.control),
		protocol.ListJobs.Handle(s.ctx, s.Bus, list),
		protocol.JobHistory.Handle(s.ctx, s.Bus, history),
		protocol.JobToken.Handle(s.ctx, s.Bus, serve(s, s.token)),

		protocol.AgentPutJob.Handle(s.ctx, s.Bus, func(ctx context.Context, request protocol.PutJobRequest) (protocol.JobView, error) {
			if request.Caller == nil {
				return protocol.JobView{}, errNoCaller
			}
			return put(ctx, request)
		}),
		protocol.AgentControlJob.Handle(s.ctx, s.Bus, func(ctx context.Context, request protocol.ControlJobRequest) (protocol.JobReply, error) {
			if request.Caller == nil {
				return protocol.JobReply{}, errNoCaller
			}
			return s.control(ctx, request)
		}),
		protocol.AgentListJobs.Handle(s.ctx, s.Bus, list),
		protocol.AgentJobHistory.Handle(s.ctx, s.Bus, history),
		protocol.AgentRunLog.Handle(s.ctx, s.Bus, s.runLog),
		protocol.PushNotice.Handle(s.ctx, s.Bus, s.push),
		protocol.WaitsForPerson.Listen(s.Bus, s.personWanted),
	)
}

var errNoCaller = refuse("the request does not say whose it is")

func serve[Request, Reply any](s *Service, answer func(Request) (Reply, error)) func(context.Context, Request) (Reply, error) {
	return func(_ context.Context, request Request) (Reply, error) {
		s.catchUp()
		return locked(s, func() (Reply, error) { return answer(request) })
	}
}

func (s *Service) find(nameOrID string) (*job, error) {
	if j := cmp.Or(s.byName[nameOrID], s.byID[nameOrID]); j != nil {
		return j, nil
	}
	if nearest := suggest.Nearest(nameOrID, slices.Sorted(maps.Keys(s.byName))); nearest != "" {
		return nil, refuse("there is no job %.80q; did you mean %q?", nameOrID, nearest)
	}
	return nil, refuse("there is no job %.80q; `coppice cron list` lists them", nameOrID)
}

func (j *job) status() string {
	switch state := j.step.State; {
	case state.Spent && j.Once:
		return finished
	case state.Paused:
		return paused
	}
	return active
}

func (j *job) view() protocol.JobView {
	state := j.step.State
	view := protocol.JobView{Job: j.Job, Words: j.plan.Schedule.Words(), Status: j.status(), PausedFor: j.step.PausedFor, Last: j.step.Last}
	if j.Cron == record.Manual {
		view.Words = "only when asked"
	}
	if !state.Paused && !state.Spent {
		view.Next = j.plan.Schedule.Next(state.Cursor)
	}
	if state.Running != nil {
		view.Running = state.Running.Run
	}
	return view
}

func (s *Service) list(protocol.None) (protocol.JobList, error) {
	err := s.openDay()
	list := protocol.JobList{SpentUSD: s.spending.total(), Problems: slices.Clone(s.problems)}
	if _, listenErr := s.triggers.Address(); listenErr != nil {
		list.Problems = append(list.Problems, listenErr.Error())
	}
	for _, name := range slices.Sorted(maps.Keys(s.byName)) {
		list.Jobs = append(list.Jobs, s.byName[name].view())
	}
	return list, err
}

func (s *Service) control(ctx context.Context, request protocol.ControlJobRequest) (protocol.JobReply, error) {
	s.catchUp()
	var started *firing
	reply, err := locked(s, func() (reply protocol.JobReply, err error) {
		j, err := s.find(request.Job)
		if err == nil {
			err = s.mayControl(request, j)
		}
		if err != nil {
			return reply, err
		}
		if reply.Firing, err = s.act(request, j); j.firing != nil && j.firing.Run == reply.Firing.Run {
			started = j.firing
		}
		reply.Job = j.view()
		return reply, err
	})
	if started != nil {
		select {
		case <-started.begun:
			reply.Firing = started.opening
		case <-ctx.Done():
			return reply, errEnding
		}
	}
	return reply, err
}

func (s *Service) act(request protocol.ControlJobRequest, j *job) (none record.Outcome, err error) {
	switch request.Action {
	case protocol.RemoveJob:
		return none, s.remove(j)
	case protocol.PauseJob:
		if request.Caller == nil {
			return none, s.pause(j, pausedByPerson)
		}
		return none, s.pause(j, cmp.Or(j.step.PausedFor, pausedByModel))
	}
	if j.step.PausedFor == undeclared {
		return none, refuse("job %q cannot run: %s", j.Name, undeclared)
	}
	if request.Caller == nil {
		j.lent = request.Env
	}
	if request.Action == protocol.ResumeJob {
		return none, s.resume(j)
	}
	by := "the user"
	if request.Caller != nil {
		by = request.Caller.Author.Name
	}
	outcome, _, err := s.trigger(j, request.ID, by, request.Payload)
	return outcome, err
}

func (s *Service) pause(j *job, why string) error {
	if j.step.PausedFor != undeclared {
		j.step.PausedFor = why
	}
	return s.table.Pause(j.ID, time.Now())
}

func (s *Service) resume(j *job) error {
	j.step.PausedFor, j.step.Failures = "", 0
	return s.table.Resume(j.ID, time.Now())
}

// settlePause stores the slots that a paused job has skipped, which nothing wakes up for.
func (s *Service) settlePause(j *job) error {
	if state, now := j.step.State, time.Now(); state.Paused && !state.Spent && !j.plan.Schedule.Next(state.Cursor).After(now) {
		return s.table.Pause(j.ID, now)
	}
	return nil
}
