package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// revivable reports whether mail resumes the task's agent. A stopped one stays stopped.
func (t *task) revivable() bool {
	return t.hasModel() && !t.Dropped && !t.serves() && t.spec.Flow.TasksFrom == "" && t.spec.Judges == nil && (t.Status.Good() || t.Status == record.Failed)
}

// Accepts implements post.Agents. It refuses mail that could never be read.
func (e *Engine) Accepts(ctx context.Context, to protocol.Entry, env []string) error {
	if !to.ReadsMail() {
		return messaging.Refusal(to.FullName() + " only runs a command, and reads no mail")
	}
	if !record.Status(to.Status).Final() {
		return nil
	}
	ref, _ := to.Address.Task()
	stored, err := e.hasConversation(ctx, ref)
	if err != nil {
		return err
	}
	obstacle, err := look(ctx, e, ref.Run, func(r *run) error {
		if r.env != nil {
			env = r.env
		}
		t := r.tasks[ref.Task]
		switch {
		case !t.revivable():
			return nil
		case !stored && t.Status.Good():
			return errors.New("`coppice gc` has removed its transcript")
		case r.overBudget():
			return errors.New(r.budgetEnding().Detail)
		}
		return e.missingKey(t, env)
	})
	if obstacle != nil {
		return messaging.Refusal(fmt.Sprintf("%s has finished, and cannot be resumed: %v", to.FullName(), obstacle))
	}
	return err
}

// hasConversation reports whether a task has a transcript, or a winning candidate's to carry on.
func (e *Engine) hasConversation(ctx context.Context, ref record.TaskRef) (bool, error) {
	if stored, err := record.Transcripts.Has(ctx, e.bus, ref.Key()); stored || err != nil {
		return stored, err
	}
	winner, err := look(ctx, e, ref.Run, func(r *run) *record.TaskRef { return r.tasks[ref.Task].contest().Winner })
	if winner == nil {
		return false, err
	}
	return record.Transcripts.Has(ctx, e.bus, winner.Key())
}

// Env implements post.Agents.
func (e *Engine) Env(run string) []string { return e.Supplies(run).Env }

// Mailed implements post.Agents.
func (e *Engine) Mailed(ctx context.Context, m record.Message, request protocol.SendRequest) error {
	if from, ok := m.From.Address.Task(); ok && m.To.Kind == record.PersonParty {
		e.post(func() {
			if r := e.active[from.Run]; r != nil {
				e.notify(r, fmt.Sprintf("%s wrote to you: %s (`coppice mail` shows it all)", m.From.Name, record.Subject(m.Text)))
			}
		})
	}
	ref, ok := m.To.Address.Task()
	if !ok || m.Urge == record.Quiet {
		return nil
	}
	attend := func(t *task) {
		if request.NotifyWhenIdle && !slices.Contains(t.Notify, m.From.Address) {
			t.Notify = append(t.Notify, m.From.Address)
			e.changed(t)
		}
		e.rouse(t)
	}
	return e.reach(ctx, ref, request.Env, attend)
}

// reach calls attend with a task. If its run has ended, that is first made active
// again, provided that mail revives the task.
func (e *Engine) reach(ctx context.Context, ref record.TaskRef, env []string, attend func(*task)) error {
	for {
		reached, err := await(e, func(reply func(bool, error)) {
			switch t := e.activeTask(ref); {
			case t == nil:
				reply(false, nil)
			case t.run.stage == working:
				attend(t)
				reply(true, nil)
			case t.revivable() && e.hasNews(t, record.Revives): // too late to turn back
				t.run.whenEnded = append(t.run.whenEnded, func() { reply(false, nil) })
			default:
				reply(true, nil)
			}
		})
		if err != nil || reached {
			return err
		}
		if active, err := e.reactivate(ctx, ref, env); err != nil || !active {
			return err
		}
	}
}

// reactivate takes up an ended run with its stored settings, if mail revives the task.
func (e *Engine) reactivate(ctx context.Context, ref record.TaskRef, env []string) (worthAnotherLook bool, _ error) {
	if e.mail.Urging(ref.Address(), record.Revives) == 0 {
		return false, nil
	}
	e.collecting.Lock()
	defer e.collecting.Unlock()
	history, err := record.Load(ctx, e.bus, ref.Run)
	if err != nil || history.Run.Status == record.Running {
		return err == nil, err
	}
	r := newRun(history)
	if t := r.task(ref.Task); t == nil || !t.revivable() || !e.hasNews(t, record.Revives) || r.overBudget() || e.missingKey(t, env) != nil {
		return false, nil
	}
	if err := e.prepare(ctx, history, nil, env); err != nil {
		return false, err
	}
	if err := e.checkUnlanded(ctx, history)[ref.Task]; err != nil {
		return false, refusal("the agent cannot go on with its work: %v", err)
	}
	pins, err := e.repo.Pins(ctx, r.ID)
	if err != nil {
		return false, err
	}
	return ask(e, func() (bool, error) {
		if e.closing {
			return false, messaging.ErrDisconnected
		}
		r.Deadline = time.Time{}
		r.tasks[ref.Task].adoptPin(pins)
		e.activate(r, env)
		return true, nil
	})
}

// answerOldMail revives the agents whose mail was stored just before a crash.
// Those whose key env lacks wait for another command.
func (e *Engine) answerOldMail(ctx context.Context, env []string) {
	e.oldMail.Do(func() { e.unanswered = e.mail.Unanswered() })
	e.answering.Lock()
	defer e.answering.Unlock()
	e.unanswered = slices.DeleteFunc(e.unanswered, func(ref record.TaskRef) bool {
		lacking, _ := look(ctx, e, ref.Run, func(r *run) error {
			if t := r.task(ref.Task); t != nil && r.env == nil {
				return e.missingKey(t, env)
			}
			return nil
		})
		if lacking == nil {
			_ = e.reach(ctx, ref, env, e.rouse) // the mail stays, and the next message tries again
		}
		return lacking == nil
	})
}

// revive gives a finished agent more work. What it landed is in the tip, where it starts.
func (e *Engine) revive(t *task) {
	r := t.run
	if _, barred := e.barred(t); barred || r.Stopping {
		e.heed(t)
		e.changed(t)
		return
	}
	if t.Status.Good() {
		for _, name := range t.names() {
			r.lacking[name]++
		}
	}
	if t.Status.Good() || t.Commit != "" {
		t.Work, t.Message = worktree.Change{}, ""
	}
	if t.Commit != "" {
		t.Earlier = append(t.Earlier, record.Landing{Commit: t.Commit, Order: t.Order})
	}
	t.Commit, t.Order, t.Branch, t.Revived, t.Unjudged, t.Wakeup = "", 0, "", true, false, nil
	t.forgetEnding()
	r.unfinished++
	e.setToWork(t)
}

// recallLanding leaves a revived agent that changed nothing more as it was: landed.
func (t *task) recallLanding() {
	last := len(t.Earlier) - 1
	if t.Status != record.Done || last < 0 {
		return
	}
	t.Status, t.Commit, t.Order, t.Earlier = record.Landed, t.Earlier[last].Commit, t.Earlier[last].Order, slices.Clone(t.Earlier[:last])
	if t.run.HasOwnBranch() {
		t.Status, t.Branch = record.Kept, t.run.Landing.Branch
	}
}
