package worker

import (
	"context"
	"time"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// longPoll is how long a request that its attempt has given up can outlive it.
const longPoll = 30 * time.Second

// mailbox is the agents.Mailbox of an attempt.
type mailbox struct{ *attempt }

func (m mailbox) Deliver(ctx context.Context, store func([]agents.Input) error) error {
	unread, err := protocol.Fetch.Call(ctx, m.Bus, protocol.FetchRequest{Address: m.ref.Address()})
	if err != nil || unread.Count == 0 {
		return err
	}
	reviewsSnapshot := m.Spec.Spawn != nil && m.Spec.Spawn.Snapshot != ""
	inputs := make([]agents.Input, len(unread.Messages))
	for i, message := range unread.Messages {
		if message.Landed && message.From.Run == m.ref.Run && !reviewsSnapshot {
			message.Note += " " + m.follow(ctx)
		}
		inputs[i] = agents.Input{ID: message.ID, Text: message.Framed(), Quiet: message.Urge == record.Quiet}
	}
	if err := store(inputs); err != nil {
		return err
	}
	last := unread.Messages[len(unread.Messages)-1]
	_, err = protocol.MarkRead.Call(context.WithoutCancel(ctx), m.Bus, protocol.MarkRequest{Address: m.ref.Address(), Through: last.Seq})
	return err
}

func (m mailbox) Await(ctx context.Context) error {
	m.notify(protocol.ActivityNotice{Text: "waiting for a command in the background", Idle: true})
	for {
		unread, err := protocol.Fetch.Call(ctx, m.Bus, protocol.FetchRequest{Address: m.ref.Address(), Wait: longPoll})
		if err != nil || unread.Count > 0 {
			return err
		}
	}
}

// sleepIfDue returns the setback that ends the attempt of an agent with more to come.
func (a *attempt) sleepIfDue(ctx context.Context) error {
	sleeps, err := protocol.MaySleep.Call(ctx, a.Bus, a.ref)
	if sleeps {
		return &setback{outcome: protocol.Asleep}
	}
	return err
}

// Writers implements agents.Peers.
func (m mailbox) Writers(ctx context.Context) (names []string, _ error) {
	entries, err := protocol.Directory.Call(ctx, m.Bus, protocol.DirectoryRequest{Run: m.ref.Run})
	for _, e := range entries {
		if e.Parent == m.ref.Address() && e.Reach > protocol.ReadsOnly && !record.Status(e.Status).Final() {
			names = append(names, e.Name)
		}
	}
	return names, err
}

// Task implements agents.Peers.
func (m mailbox) Task(ctx context.Context, id string) (subject, description string) {
	task, _ := protocol.GetTask.Call(ctx, m.Bus, id) // the call itself reports a task that cannot be found
	return task.Subject, task.Description
}
