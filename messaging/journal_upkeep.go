package messaging

import (
	"context"
	"errors"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
)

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
