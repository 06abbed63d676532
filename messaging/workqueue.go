package messaging

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// WorkQueue names a queue that hands each item to one of its takers. It lives
// in memory: after a restart, whoever fills it does so again from a journal.
// It is always on the daemon's own server, so it needs a bus that is Local.
type WorkQueue[Item any] string

// Create makes the queue, unless it exists.
func (q WorkQueue[Item]) Create(ctx context.Context, bus *Bus) error {
	_, err := bus.streams.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name: q.stream(), Subjects: []string{q.subject()},
		Storage: jetstream.MemoryStorage, Retention: jetstream.WorkQueuePolicy,
	})
	if err != nil {
		return fmt.Errorf("create queue %s: %w", string(q), bus.classify(err))
	}
	return nil
}

// Put adds an item.
func (q WorkQueue[Item]) Put(ctx context.Context, bus *Bus, item Item) error {
	data, err := encode(item)
	if err != nil {
		return err
	}
	_, err = bus.streams.Publish(ctx, q.subject(), data)
	return bus.classify(err)
}

// Take passes items to accept, one at a time, until ctx ends. An item can
// arrive twice, so a taker claims it from its owner before acting on it.
func (q WorkQueue[Item]) Take(ctx context.Context, bus *Bus, accept func(Item)) error {
	consumer, err := bus.streams.CreateOrUpdateConsumer(ctx, q.stream(), jetstream.ConsumerConfig{Durable: "takers"})
	if err != nil {
		return fmt.Errorf("join queue %s: %w", string(q), bus.classify(err))
	}
	taking, err := consumer.Consume(func(msg jetstream.Msg) {
		if item, err := decode[Item](msg.Data()); err == nil {
			accept(item)
			_ = msg.Ack() // a lost acknowledgement repeats the item
		}
	})
	if err != nil {
		return fmt.Errorf("take from queue %s: %w", string(q), bus.classify(err))
	}
	context.AfterFunc(ctx, taking.Stop)
	return nil
}

func (q WorkQueue[Item]) stream() string  { return "coppice_" + string(q) }
func (q WorkQueue[Item]) subject() string { return subjectPrefix + "work." + string(q) }
