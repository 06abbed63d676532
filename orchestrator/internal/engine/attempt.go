package engine

import (
	"fmt"
	"slices"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

const (
	errOldAttempt = messaging.Refusal("that attempt is over")

	// maxMishaps is how often in a row a task may be cut short by a crash, or fail to start.
	maxMishaps = 5
	// mishapPause doubles with each mishap but the first, which is retried at once.
	mishapPause = 500 * time.Millisecond
)

// leased returns the task whose current attempt is ref, or nil.
func (e *Engine) leased(ref record.AttemptRef) *task {
	if t := e.activeTask(ref.TaskRef); t != nil && t.run.running[t] && t.Attempt == ref.Attempt {
		return t
	}
	return nil
}

func (e *Engine) claim(ref record.AttemptRef) (protocol.Lease, error) {
	t := e.leased(ref)
	if t == nil || t.claimed {
		return protocol.Lease{}, errOldAttempt
	}
	t.claimed = true
	needs, more := t.results()
	return protocol.Lease{
		Spec: t.spec, State: t.State, Config: t.run.config, Confine: t.run.confine, Landing: t.run.Landing, Plan: t.run.Plan, Root: t.run.Root,
		Needs: needs, MoreNeeds: more, Awaited: t.awaited(), Contest: t.contest(),
	}, nil
}

func (e *Engine) underway(ref record.AttemptRef) (protocol.None, error) {
	t := e.leased(ref)
	if t == nil {
		return protocol.None{}, errOldAttempt
	}
	t.Underway = ref.Attempt
	e.changed(t)
	return protocol.None{}, nil
}

func (e *Engine) observe(notice protocol.ActivityNotice) {
	t := e.leased(notice.Attempt)
	if t == nil {
		return
	}
	if notice.Dir != "" {
		t.dir = notice.Dir
	}
	if notice.Text != "" {
		t.idle = notice.Idle
		e.show(t, notice.Text)
		e.watchWakeup(t)
	}
	if notice.Usage != nil && notice.Usage.OutputTokens > t.Usage.OutputTokens {
		t.Mishaps = 0 // it gets on, so it is not what crashes
	}
	e.spend(t, notice.Usage)
}

func (e *Engine) attemptFinished(result protocol.Result) (protocol.None, error) {
	t := e.leased(result.Attempt)
	if t == nil {
		return protocol.None{}, errOldAttempt
	}
	worker := t.seat.on
	e.endLease(t)
	e.spend(t, result.Usage)
	if t.Unpinned = result.Unpinned; !t.Unpinned {
		t.adopt(result)
	}
	t.Denied = slices.Compact(slices.Sorted(slices.Values(append(t.Denied, result.Denied...))))
	t.Interrupted = result.Outcome == protocol.Mishap || result.Outcome == protocol.Declined && t.Interrupted
	switch {
	case t.Halt != nil:
		ending := *t.Halt
		if result.Unpinned {
			ending.Detail = result.Detail
		}
		e.finish(t, ending)
	case result.Outcome == protocol.Asleep || result.Outcome == protocol.Finished && e.goesOn(t): // mail may have come since it last looked
		e.sleep(t)
	case e.endTrial(t, result) || e.takeDocument(t, result):
	case result.Outcome == protocol.Finished && t.owesVerdict():
		e.demandVerdict(t)
	case result.Outcome == protocol.Finished && t.Work.IsZero():
		e.finish(t, record.Ending{Status: record.Done})
	case result.Outcome == protocol.Finished:
		e.offer(t)
	case result.Outcome == protocol.Declined:
		e.declined(t, worker, result.Detail)
	case result.Outcome == protocol.Rejected:
		e.sendBack(t, record.Failure(result.Reason, result.Detail), rejectionFeedback(result))
	case result.Outcome == protocol.Paused:
		e.pause(t, result)
	case result.Outcome == protocol.Failed:
		e.finish(t, record.Failure(result.Reason, result.Detail))
	default:
		e.retryAfterMishap(t, result.Detail)
	}
	return protocol.None{}, nil
}

func (e *Engine) endLease(t *task) {
	delete(t.run.running, t)
	delete(t.run.waiting, t)
	e.unseat(t)
	for _, w := range t.waits {
		w.abandon()
	}
	t.waits, t.dir, t.activity, t.idle = nil, "", "", false
	e.changed(t)
}

// adopt takes what an attempt left as the task's work. An attempt that ended
// before it had restored the earlier work does not replace that.
func (t *task) adopt(result protocol.Result) {
	restored := t.Underway == t.Attempt
	fromScratch := t.Underway == 0 && (result.Outcome == protocol.Finished || !result.Work.IsZero())
	if restored || fromScratch {
		t.Work, t.Paths, t.Message = result.Work, result.Paths, result.Message
	}
	if result.LastWords != "" {
		t.Result = result.LastWords
	}
}

// retryAfterMishap spaces out the attempts of a task that keeps being cut short.
func (e *Engine) retryAfterMishap(t *task, cause string) {
	if t.Mishaps++; t.Mishaps >= maxMishaps {
		e.finish(t, record.Failure(record.ReasonSystem, fmt.Sprintf("given up after %d attempts: %s", t.Mishaps, cause)))
		return
	}
	t.Status, t.activity = record.Pending, "to be tried again: "+cause
	e.changed(t)
	e.admitAfter(t, mishapPause*(1<<(t.Mishaps-1)-1))
}

// admitAfter admits a task later, if nothing else has moved it by then.
func (e *Engine) admitAfter(t *task, pause time.Duration) {
	attempt := t.Attempt
	e.after(pause, func() {
		if t.Status == record.Pending && t.Attempt == attempt && !t.closing {
			e.admit(t)
		}
	})
}
