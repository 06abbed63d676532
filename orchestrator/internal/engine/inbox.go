package engine

import (
	"fmt"
	"slices"
	"time"

	"coppice/agents"
	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// ask puts an agent's question to a person, unless it is answered already.
func (e *Engine) ask(request protocol.AskRequest, reply func(agents.Answer, error)) {
	t, q := e.leased(request.Attempt), request.Question
	switch {
	case t == nil:
		reply(agents.Answer{}, errOldAttempt)
		return
	case t.Halt != nil:
		return // its cancellation ends the wait
	case t.run.Unattended:
		reply(agents.Answer{By: "--ci", Text: "Nobody can be asked in this run."}, nil)
		return
	}
	r := t.run
	if standing := r.approvalOf(q.Rule); standing != nil {
		reply(agents.Answer{Approved: true, By: standing.By + ", for the run"}, nil)
		return
	}
	index := e.file(t, q.Call, record.Ask{Kind: q.Kind, Text: q.Text, Rule: q.Rule, Options: q.Options})
	e.beginWait(t, wait{
		forPerson: true,
		over:      func() bool { return r.asks[index].Answer != nil },
		deliver: func() {
			answer := r.asks[index].Answer
			reply(agents.Answer{Approved: answer.Approved, Text: answer.Text, By: answer.By}, nil)
		},
		abandon: func() { reply(agents.Answer{}, errOldAttempt) },
	}, fmt.Sprintf("waiting for a person: %s %s", q.Kind, protocol.AskID(r.ID, index)))
}

func (r *run) approvalOf(rule string) *record.Answer {
	for _, ask := range r.asks {
		if rule != "" && ask.Rule == rule && ask.Answer != nil && ask.Answer.ForRun {
			return ask.Answer
		}
	}
	return nil
}

// file returns the entry for a call: the one that it made before a crash, an open
// one that says the same, or a new one.
func (e *Engine) file(t *task, call string, ask record.Ask) (index int) {
	r, asker := t.run, record.Asker{Task: t.index, Call: call}
	same := func(other record.Ask) bool {
		return other.Kind == ask.Kind && other.Text == ask.Text && other.Rule == ask.Rule && slices.Equal(other.Options, ask.Options)
	}
	if index = slices.IndexFunc(r.asks, func(other record.Ask) bool { return same(other) && slices.Contains(other.Askers, asker) }); index >= 0 {
		return index
	}
	shared := ask.Kind == record.AskApproval || ask.Kind == record.AskQuestion
	if index = slices.IndexFunc(r.asks, func(other record.Ask) bool { return shared && same(other) && other.Answer == nil }); index < 0 {
		ask.Asked, index = time.Now(), len(r.asks)
		r.asks = append(r.asks, ask)
		e.wantPerson(protocol.PersonWanted{Run: r.ID})
		e.announce(r, "Notification", map[string]string{"notification_type": "permission_prompt", "title": "Coppice", "message": t.spec.ID + ": " + ask.Text})
	}
	r.asks[index].Askers = append(r.asks[index].Askers, asker)
	e.askChanged(r, index)
	return index
}

func (e *Engine) askChanged(r *run, index int) {
	if r.unstored.Asks == nil {
		r.unstored.Asks = map[int]record.Ask{}
	}
	r.unstored.Asks[index] = r.asks[index]
	e.touch(r)
}

// waiters returns the tasks that an entry still holds up.
func (r *run) waiters(ask record.Ask) (waiters []*task) {
	for _, asker := range ask.Askers {
		t := r.tasks[asker.Task]
		superseded := ask.Kind == record.AskReview && (t.Status != record.Waiting || asker.Call != t.ref().ChangeID())
		if ask.Answer == nil && !t.Status.Final() && t.Halt == nil && !superseded && !slices.Contains(waiters, t) {
			waiters = append(waiters, t)
		}
	}
	return waiters
}

func (r *run) inbox() (open []protocol.InboxEntry) {
	for index, ask := range r.asks {
		entry := protocol.InboxEntry{Run: r.ID, Index: index, Ask: ask}
		for _, t := range r.waiters(ask) {
			entry.Agents = append(entry.Agents, t.spec.ID)
		}
		if entry.Ask.Askers = nil; len(entry.Agents) > 0 {
			open = append(open, entry)
		}
	}
	return open
}

func (e *Engine) listInbox(protocol.None) (open []protocol.InboxEntry, _ error) {
	for _, r := range e.active {
		open = append(open, r.inbox()...)
	}
	slices.SortFunc(open, func(a, b protocol.InboxEntry) int { return a.Ask.Asked.Compare(b.Ask.Asked) })
	return open, nil
}

// answer is the only way in which anything is approved.
func (e *Engine) answer(request protocol.AnswerRequest) (protocol.None, error) {
	r, id := e.active[request.Run], protocol.AskID(request.Run, request.Index)
	if r == nil || r.repo == nil || request.Index < 0 || request.Index >= len(r.asks) {
		return protocol.None{}, messaging.Refusal(id + " waits for nobody")
	}
	if earlier := r.asks[request.Index].Answer; earlier != nil && !earlier.Time.Equal(request.Answer.Time) {
		return protocol.None{}, messaging.Refusal(id + " was already answered by " + earlier.By)
	}
	rule := r.asks[request.Index].Rule
	for index, ask := range r.asks {
		if ask.Answer != nil || index != request.Index && (!request.Answer.ForRun || rule == "" || ask.Rule != rule) {
			continue
		}
		waiters := r.waiters(ask)
		r.asks[index].Answer = &request.Answer
		e.askChanged(r, index)
		for _, t := range waiters {
			if e.show(t, "answered"); ask.Kind == record.AskReview {
				e.reviewed(t, request.Answer)
			}
		}
	}
	return protocol.None{}, nil
}

// wantPerson tells the daemon's services that something has begun to wait.
func (e *Engine) wantPerson(news protocol.PersonWanted) {
	e.onceStored(func() { _ = protocol.WaitsForPerson.Publish(e.bus, news) }) // it fails only when the daemon ends
}
