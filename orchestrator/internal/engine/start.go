package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

func (e *Engine) start(ctx context.Context, request protocol.StartRequest) (protocol.None, error) {
	known, err := ask(e, func() (record.Run, error) { return e.headers[request.Run.ID], nil })
	if err != nil || known.Started.Equal(request.Run.Started) {
		return protocol.None{}, err
	}
	if known.ID != "" {
		return protocol.None{}, fmt.Errorf("the run id %s is taken; try again", known.ID)
	}
	if err := e.reaim(ctx, &request.Run, request.Settings.Config, request.Env); err != nil {
		return protocol.None{}, err
	}
	if err := e.prepare(ctx, record.History{Run: request.Run}, request.Specs, request.Env); err != nil {
		return protocol.None{}, err
	}
	request.Run.MailBefore, _ = record.Mail.End(ctx, e.bus, record.EveryKey) // at worst its events are sought in all mail
	return ask(e, func() (protocol.None, error) {
		if e.closing {
			return protocol.None{}, messaging.ErrDisconnected // the caller starts the next daemon
		}
		r := newRun(record.History{Run: request.Run})
		e.configure(r, request.Settings)
		for _, spec := range request.Specs {
			e.addTask(r, spec)
		}
		for _, text := range request.Notices {
			e.notify(r, text)
		}
		e.activate(r, request.Env)
		return protocol.None{}, nil
	})
}

// prepare makes the run's own branch, and pins the changes that it was given.
func (e *Engine) prepare(ctx context.Context, h record.History, specs []record.Spec, env []string) error {
	repo, run := e.repo.WithEnv(env), h.Run
	if h.Position > 0 {
		replicas, err := e.replicas(ctx)
		if err != nil {
			return err
		}
		restoreErr := e.restoreBranches(ctx, run.ID, replicas[run.ID]) // a task that lacks its work says so itself
		if err := e.checkLanded(h); err != nil {
			return errors.Join(err, restoreErr)
		}
	}
	if run.HasOwnBranch() {
		start := run.Origin
		if _, err := repo.Tip(ctx, run.Landing); err != nil { // deleted, with what the run kept on it
			start = cmp.Or(h.LastLanded(), start)
		}
		if err := repo.IncludeInBranch(ctx, run.Landing.Branch, start); err != nil {
			return err
		}
	}
	for _, spec := range specs {
		if spec.Given != nil && !spec.Given.Change.IsZero() {
			if err := e.takeGiven(ctx, repo, spec.Given, run.Landing); err != nil {
				return err
			}
			commit := spec.Given.Change.Commit
			if err := repo.Pin(ctx, record.GivenPin(run.ID, commit), commit); err != nil {
				return err
			}
		}
	}
	return nil
}

// activate sets a new or resumed run going.
func (e *Engine) activate(r *run, env []string) {
	r.Status, r.Activated, r.Ended = record.Running, time.Now(), time.Time{}
	e.active[r.ID] = r
	e.order = append(slices.DeleteFunc(e.order, func(id string) bool { return id == r.ID }), r.ID)
	e.setEnv(r, env)
	e.watchDeadline(r)
	e.plan(r)
}

const timeIsUp = "the run's time was up"

func (e *Engine) watchDeadline(r *run) {
	if !r.Deadline.IsZero() {
		e.after(time.Until(r.Deadline), func() { e.stopRun(r, timeIsUp) })
	}
}

func (e *Engine) resume(ctx context.Context, request protocol.ResumeRequest) (protocol.None, error) {
	e.collecting.Lock()
	defer e.collecting.Unlock()
	history, err := record.Load(ctx, e.bus, request.Run)
	if err != nil || !history.Run.Ended.Equal(request.Ended) {
		return protocol.None{}, err
	}
	history.Run.Landing, history.Run.Origin = request.Landing, request.Origin
	if err := e.reaim(ctx, &history.Run, request.Settings.Config, request.Env); err != nil {
		return protocol.None{}, err
	}
	if err := e.prepare(ctx, history, request.Specs, request.Env); err != nil {
		return protocol.None{}, err
	}
	pins, err := e.repo.Pins(ctx, request.Run)
	if err != nil {
		return protocol.None{}, err
	}
	lacking := e.checkUnlanded(ctx, history)
	e.queue.ForgetFailures()
	return ask(e, func() (protocol.None, error) {
		if e.closing {
			return protocol.None{}, messaging.ErrDisconnected
		}
		if e.active[request.Run] != nil || !e.headers[request.Run].Ended.Equal(request.Ended) {
			return protocol.None{}, nil // somebody else was quicker
		}
		r := newRun(history)
		r.Deadline, r.Unattended = request.Deadline, false
		e.configure(r, request.Settings)
		for _, t := range r.tasks {
			t.adoptPin(pins)
		}
		for _, text := range request.Notices {
			e.notify(r, text)
		}
		e.reopen(r, request)
		for index, why := range lacking {
			if t := r.tasks[index]; !t.Status.Final() && t.spec.Given == nil { // a given change has just been taken in
				e.doWithout(t, why)
			}
		}
		e.activate(r, request.Env)
		return protocol.None{}, nil
	})
}

// reopen makes the tasks that did not succeed unfinished again.
func (e *Engine) reopen(r *run, request protocol.ResumeRequest) {
	corrected := map[string]record.Spec{}
	for _, spec := range request.Specs {
		corrected[spec.ID] = spec
	}
	dropped, left := map[string]bool{}, map[string]bool{}
	for _, id := range request.Leave {
		left[id] = true
	}
	for _, id := range request.Drop {
		dropped[id] = true
	}
	for _, t := range r.tasks {
		spec, isCorrected := corrected[t.spec.ID]
		if delete(corrected, t.spec.ID); !isCorrected {
			spec = t.spec
		}
		parent, over := t.parent(), t.Dismissed || t.Status.Good() && !t.outdated(spec)
		if left[t.spec.ID] = left[t.spec.ID] || parent != nil && left[parent.spec.ID]; over || left[t.spec.ID] {
			continue
		}
		t.Dropped = dropped[t.spec.ID] || t.Dropped && !isCorrected || parent != nil && parent.Dropped
		e.changed(t)
		if !t.Dropped {
			e.restart(t, spec, isCorrected)
		}
	}
	for _, spec := range request.Specs {
		if _, isNew := corrected[spec.ID]; isNew && (spec.Flow.Role == "" || !r.byID(spec.Flow.Of).Status.Good()) {
			e.addTask(r, spec)
		}
	}
}

// restart makes a task unfinished, under spec.
func (e *Engine) restart(t *task, spec record.Spec, isCorrected bool) {
	sameWork := spec.Command == t.spec.Command && spec.Prompt == t.spec.Prompt && spec.Check == t.spec.Check &&
		spec.Message == t.spec.Message && slices.Equal(spec.Needs, t.spec.Needs)
	if spec.Command != t.spec.Command {
		t.Underway = 0 // the new command starts from a clean tip
	}
	if isCorrected {
		e.setSpec(t, spec)
	}
	t.reset(sameWork)
}

// reset picks where a task carries on. Finished work that never got a verdict
// of its own goes straight back to the queue, or to a reviewer that has yet to see it.
func (t *task) reset(sameWork bool) {
	if t.Unjudged && t.spec.Reviewer(t.run.config) != "" && t.reviewer() == nil {
		t.Unjudged, t.InReview = false, t.Attempt
	}
	switch {
	case t.Commit != "": // only its pull request was missing
		t.Status = record.Kept
	case t.Unjudged && sameWork && t.spec.Given == nil:
		t.Status = record.Queued
	case t.InReview > 0 && t.InReview == t.Attempt && sameWork && t.spec.Given == nil:
		t.Status = record.Waiting
	default:
		t.Status, t.InReview, t.Unjudged = record.Pending, 0, false
		if text := feedbackFor(t.State); text != "" {
			t.Feedback = t.feedback(t.Reason, text)
		}
	}
	t.forgetEnding()
}

func (t *task) forgetEnding() {
	t.Reason, t.Detail, t.Ended, t.Returns, t.Mishaps, t.Interrupted = "", "", time.Time{}, 0, 0, false
}
