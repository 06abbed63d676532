package messaging

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"coppice/internal/killpoint"
)

// ErrStale reports an append by a writer that had not seen the last record.
var ErrStale = errors.New("another writer came first")

// Journal names a durable stream of append-only lists of records, each under a
// key of generated ids joined by dots.
type Journal[Record any] string

// Position identifies a stored record. Zero stands before the first.
type Position uint64

// Create makes the journal's stream, unless it exists. If the bus has a Lease, it
// becomes the only writer: the server refuses whatever an earlier holder sends later.
func (j Journal[Record]) Create(ctx context.Context, bus *Bus) error { return j.create(ctx, bus, true) }

// CreateShared is Create for a journal that others write too.
func (j Journal[Record]) CreateShared(ctx context.Context, bus *Bus) error {
	return j.create(ctx, bus, false)
}

func (j Journal[Record]) create(ctx context.Context, bus *Bus, fenced bool) error {
	if bus.cluster != nil {
		return j.wrap(bus, "create", j.on(bus).open(ctx, fenced))
	}
	_, err := bus.streams.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name: j.stream(), Subjects: []string{j.subject(">")},
		Storage:      jetstream.FileStorage,
		MaxConsumers: 1_000_000, // "unlimited" means 1,000
	})
	return j.wrap(bus, "create", err)
}

// Append stores a record if last is still the key's last position. When it
// returns nil, the record is on disk.
func (j Journal[Record]) Append(ctx context.Context, bus *Bus, key string, last Position, record Record) (Position, error) {
	position, err := j.publish(ctx, bus, key, record, &last)
	return max(position, last), err
}

// Add is Append with no condition, for a journal that has one writer.
func (j Journal[Record]) Add(ctx context.Context, bus *Bus, key string, record Record) error {
	_, err := j.publish(ctx, bus, key, record, nil)
	return err
}

func (j Journal[Record]) publish(ctx context.Context, bus *Bus, key string, record Record, last *Position) (Position, error) {
	data, err := encode(record)
	if err != nil {
		return 0, err
	}
	if bus.cluster != nil {
		position, err := j.on(bus).append(ctx, key, last, data)
		return position, j.wrap(bus, "store", err)
	}
	var options []jetstream.PublishOpt
	if last != nil {
		options = append(options, jetstream.WithExpectLastSequencePerSubject(uint64(*last)))
	}
	killpoint.Reach("before-store-" + string(j))
	ack, err := bus.streams.Publish(ctx, j.subject(key), data, options...)
	killpoint.Reach("after-store-" + string(j))
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence {
		err = ErrStale
	}
	if err != nil {
		return 0, j.wrap(bus, "store", err)
	}
	return Position(ack.Sequence), nil
}

// Read returns a key's records after a position, and the position of the last.
// In key, "*" stands for any one id, and ">" for all that follow.
func (j Journal[Record]) Read(ctx context.Context, bus *Bus, key string, after Position) ([]Record, Position, error) {
	if bus.cluster != nil {
		records, last, err := readCluster[Record](ctx, j.on(bus), key, after)
		return records, last, j.wrap(bus, "read", err)
	}
	records, last, err := j.scan(ctx, bus, jetstream.ConsumerConfig{
		FilterSubject: j.subject(key), DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: uint64(after) + 1,
	})
	return records, max(last, after), j.wrap(bus, "read", err)
}

// Latest returns the last record of every key, oldest first.
func (j Journal[Record]) Latest(ctx context.Context, bus *Bus) ([]Record, error) {
	if bus.cluster != nil {
		records, err := latestInCluster[Record](ctx, j.on(bus))
		return records, j.wrap(bus, "read", err)
	}
	records, _, err := j.scan(ctx, bus, jetstream.ConsumerConfig{
		FilterSubject: j.subject(">"), DeliverPolicy: jetstream.DeliverLastPerSubjectPolicy,
	})
	return records, j.wrap(bus, "read", err)
}

// End returns the position of a key's last record, for a writer that has not read the key.
func (j Journal[Record]) End(ctx context.Context, bus *Bus, key string) (Position, error) {
	if bus.cluster != nil {
		last, err := j.on(bus).end(ctx, key)
		return last, j.wrap(bus, "read", err)
	}
	stream, err := bus.streams.Stream(ctx, j.stream())
	if err != nil {
		return 0, j.wrap(bus, "read", err)
	}
	last, err := stream.GetLastMsgForSubject(ctx, j.subject(key))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, j.wrap(bus, "read", err)
	}
	return Position(last.Sequence), nil
}

// KeepLast removes all of a key's records but the last n, which must be above zero.
func (j Journal[Record]) KeepLast(ctx context.Context, bus *Bus, key string, n uint64) error {
	if bus.cluster != nil {
		return j.wrap(bus, "trim", j.on(bus).purge(ctx, server.JSApiStreamPurgeRequest{Subject: j.on(bus).subject(key), Keep: n}))
	}
	stream, err := bus.streams.Stream(ctx, j.stream())
	if err == nil {
		err = stream.Purge(ctx, jetstream.WithPurgeSubject(j.subject(key)), jetstream.WithPurgeKeep(n))
	}
	return j.wrap(bus, "trim", err)
}

// Has reports whether a key has records.
func (j Journal[Record]) Has(ctx context.Context, bus *Bus, key string) (bool, error) {
	end, err := j.End(ctx, bus, key)
	return end > 0, err
}

// Delete removes all of a key's records.
func (j Journal[Record]) Delete(ctx context.Context, bus *Bus, key string) error {
	if bus.cluster != nil {
		return j.wrap(bus, "delete from", j.on(bus).delete(ctx, key))
	}
	stream, err := bus.streams.Stream(ctx, j.stream())
	if err == nil {
		err = stream.Purge(ctx, jetstream.WithPurgeSubject(j.subject(key)))
	}
	return j.wrap(bus, "delete from", err)
}

func (j Journal[Record]) scan(ctx context.Context, bus *Bus, config jetstream.ConsumerConfig) (records []Record, last Position, err error) {
	config.AckPolicy, config.MemoryStorage, config.InactiveThreshold = jetstream.AckNonePolicy, true, time.Minute
	consumer, err := bus.streams.CreateConsumer(ctx, j.stream(), config)
	if err != nil {
		return nil, 0, err
	}
	// One that is left behind expires.
	defer func() { _ = bus.streams.DeleteConsumer(ctx, j.stream(), consumer.CachedInfo().Name) }()

	for pending := consumer.CachedInfo().NumPending; pending > 0; {
		batch, err := consumer.Fetch(int(min(pending, 256)), jetstream.FetchMaxWait(10*time.Second))
		if err != nil {
			return nil, 0, err
		}
		before := len(records)
		for msg := range batch.Messages() {
			meta, metaErr := msg.Metadata()
			record, decodeErr := decode[Record](msg.Data())
			if err := errors.Join(metaErr, decodeErr); err != nil {
				return nil, 0, err
			}
			records, last, pending = append(records, record), Position(meta.Sequence.Stream), min(pending-1, meta.NumPending)
		}
		if batch.Error() != nil || len(records) == before {
			return nil, 0, errors.Join(fmt.Errorf("%d records did not arrive", pending), batch.Error())
		}
	}
	return records, last, nil
}

func (j Journal[Record]) on(bus *Bus) clusterJournal { return bus.cluster.journal(string(j)) }

func (j Journal[Record]) stream() string { return "coppice_" + string(j) }

func (j Journal[Record]) subject(key string) string {
	return subjectPrefix + "store." + string(j) + "." + key
}

func (j Journal[Record]) wrap(bus *Bus, step string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s: %w", step, string(j), bus.classify(err))
}
