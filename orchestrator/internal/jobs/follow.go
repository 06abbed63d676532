package jobs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"coppice/orchestrator/internal/notice"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

const (
	// watchPause lets changes gather, so that a busy run is not slowed.
	watchPause = 20 * time.Millisecond
	maxReport  = 2000
)

// follow watches a firing's run to its end, and stops it when it is halted.
func (s *Service) follow(f *firing, budget float64) (record.Outcome, error) {
	defer context.AfterFunc(f.halted, func() {
		// This fails only when the daemon ends, and the next one finds the same cause.
		_, _ = protocol.Stop.Call(s.ctx, s.Bus, protocol.StopRequest{Run: f.Run, Why: context.Cause(f.halted).Error()})
	})()
	limit := f.config.Cron.MaxWait
	patience := time.AfterFunc(time.Duration(limit), func() {
		f.halt(&setback{reasonWaited, fmt.Sprintf("it waited %s for a person (cron.max_wait)", limit)})
	})
	defer patience.Stop()

	w := watched{tasks: map[int]protocol.TaskView{}, blocked: map[int]time.Time{}}
	for ; ; time.Sleep(watchPause) {
		if since := w.waitingSince(); since.IsZero() {
			patience.Stop()
		} else {
			patience.Reset(time.Until(since.Add(time.Duration(limit))))
		}
		progress, err := protocol.Watch.Call(s.ctx, s.Bus, protocol.WatchRequest{Run: f.Run, Cursor: w.Cursor})
		if err != nil {
			return record.Outcome{}, err
		}
		if cost := progress.Run.Usage.CostUSD; cost > w.Run.Usage.CostUSD {
			s.spend(f, cost, budget)
		}
		if w.update(progress); w.Run.Status != record.Running {
			return w.outcome(f), nil
		}
	}
}

// watched is a run as last seen.
type watched struct {
	protocol.Progress
	tasks   map[int]protocol.TaskView
	blocked map[int]time.Time // since when each task's landing has been
}

func (w *watched) update(progress protocol.Progress) {
	w.Progress = progress
	for _, task := range progress.Tasks {
		w.tasks[task.Task] = task
		if !strings.HasPrefix(task.Activity, protocol.BlockedActivity) {
			delete(w.blocked, task.Task)
		} else if w.blocked[task.Task].IsZero() {
			w.blocked[task.Task] = time.Now()
		}
	}
}

// waitingSince returns when the longest wait for a person began, or zero.
func (w *watched) waitingSince() time.Time {
	times := slices.Collect(maps.Values(w.blocked))
	for _, entry := range w.Inbox {
		times = append(times, entry.Ask.Asked)
	}
	if len(times) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(times, time.Time.Compare)
}

func (w *watched) outcome(f *firing) record.Outcome {
	outcome := record.Outcome{Firing: f.Firing, Status: w.Run.Status, CostUSD: w.Run.Usage.CostUSD}
	var report []string
	if halt, ok := errors.AsType[*setback](context.Cause(f.halted)); ok && outcome.Status == record.Stopped {
		outcome.Reason, report = halt.reason, []string{halt.detail}
	} else if outcome.Status == record.Stopped && !w.Run.Deadline.IsZero() && w.Run.Ended.After(w.Run.Deadline) {
		outcome.Reason = string(record.ReasonTimeout)
	}
	for _, index := range slices.Sorted(maps.Keys(w.tasks)) {
		task := w.tasks[index]
		outcome.Lessons = record.WithLessons(outcome.Lessons, task.State.Lessons...)
		if state := task.State; !state.Status.Good() && !state.Dropped && len(report) < 10 {
			line := fmt.Sprintf("%s %s: %.300s", task.ID, state.Status, strings.TrimSpace(state.Detail))
			if state.Branch != "" {
				line += " (its work is on " + state.Branch + ")"
			}
			if report = append(report, line); outcome.Reason == "" {
				outcome.Reason = string(state.Reason)
			}
			if state.Reason == record.ReasonKey {
				outcome.Reason = reasonKey
			}
		}
	}
	if w.Run.PullRequest != "" {
		report = append(report, w.Run.PullRequest)
	}
	for index := range w.Run.Tasks {
		if task := w.tasks[index]; task.Parent == "" && task.State.Result != "" && len(report) < 20 {
			report = append(report, task.State.Result)
		}
	}
	outcome.Detail = fmt.Sprintf("%.*s", maxReport, strings.TrimSpace(strings.Join(report, "\n")))
	return outcome
}

// catchUp waits for the firings whose runs have just ended. Without it, whoever
// saw one end could still find it running, and have the next skipped for that.
func (s *Service) catchUp() {
	begun := map[string]*firing{}
	s.mu.Lock()
	for _, j := range s.byID {
		if j.firing != nil {
			select {
			case <-j.firing.begun:
				begun[j.firing.Run] = j.firing
			default:
			}
		}
	}
	s.mu.Unlock()
	if len(begun) == 0 {
		return
	}
	going, _ := protocol.Runs.Call(s.ctx, s.Bus, protocol.RunsRequest{Active: true}) // it fails only when the daemon ends
	for _, run := range going {
		delete(begun, run.ID)
	}
	resumed, cancel := context.WithTimeout(s.ctx, 5*time.Second) // one may have been, before its end was seen
	defer cancel()
	for _, f := range begun {
		select {
		case <-f.done:
		case <-resumed.Done():
		}
	}
}

// finish stores how a firing ended, and gives the next its turn.
func (s *Service) finish(j *job, f *firing, outcome record.Outcome) error {
	s.releasePayload(f.Run, outcome)
	if err := s.storeCost(f.Run, outcome.CostUSD); err != nil || s.byID[j.ID] != j {
		return err
	}
	failures := j.step.Failures
	if outcome.Status == record.Succeeded {
		failures = 0
	} else if outcome.Status == record.Failed || slices.Contains([]string{reasonWaited, reasonKey, string(record.ReasonTimeout)}, outcome.Reason) {
		failures++
		if err := s.failed(j, outcome, failures); err != nil {
			return err
		}
	}
	if j.firing, j.step.Failures, j.step.Ended = nil, failures, &outcome; outcome.Status != record.Skipped {
		j.step.Last, j.step.Lessons = &outcome, record.WithLessons(j.step.Lessons, outcome.Lessons...)
	}
	return s.table.Finish(j.ID)
}

// failed pauses the job, if it does, before a waiting firing can start.
func (s *Service) failed(j *job, outcome record.Outcome, failures int) error {
	news := notice.Notice{Event: "job_failed", Title: "Job " + j.Name + " failed", Text: outcome.Detail, Job: j.Name, Run: outcome.Run}
	var why string
	switch most := s.config.Cron.MaxFailures; {
	case j.status() != active:
	case outcome.Reason == reasonKey:
		why = "it has no key"
	case most > 0 && failures >= most:
		why = fmt.Sprintf("it failed %d time(s) in a row", failures)
	}
	if why == "" {
		s.notify(news)
		return nil
	}
	news.Event, news.Title = "job_paused", "Job "+j.Name+" is paused: "+why
	news.Text = "`coppice cron resume " + j.Name + "` carries it on.\n" + news.Text
	s.notify(news)
	return s.pause(j, why)
}
