package messaging

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats-server/v2/server"
)

// partsHeader marks a record that lists the sequences of its parts in place of its data.
const partsHeader = "Coppice-Parts"

// clusterJournal is a journal on an outside server.
type clusterJournal struct {
	stream
	journal string
}

func (c *cluster) journal(name string) clusterJournal { return clusterJournal{c.stream(name), name} }

func (j clusterJournal) subject(key string) string {
	return j.prefix + "store." + j.journal + ".key." + key
}
func (j clusterJournal) parts(key string) string {
	return j.prefix + "store." + j.journal + ".part." + key
}
func (j clusterJournal) marks() string { return j.prefix + "store." + j.journal + ".term" }

func (j clusterJournal) open(ctx context.Context, fenced bool) error {
	err := j.create(ctx, server.StreamConfig{Subjects: []string{j.prefix + "store." + j.journal + ".>"}, Duplicates: 2 * storeTimeout})
	if err != nil || !fenced || j.lease.Load() == nil {
		return err
	}
	return j.fence(ctx, j.marks())
}

// append stores the parts of a large record first, so that the record appears whole or not at all.
func (j clusterJournal) append(ctx context.Context, key string, last *Position, data []byte) (Position, error) {
	w := newWrite(j.subject(key), data)
	if w.anywhere = last == nil; last != nil {
		w.after = uint64(*last)
	}
	if len(data) > j.partSize() {
		var seqs []uint64
		for chunk := range slices.Chunk(data, j.partSize()) {
			part := newWrite(j.parts(key), chunk)
			part.anywhere = true
			seq, err := j.store(ctx, part)
			if err != nil {
				return 0, err
			}
			seqs = append(seqs, seq)
		}
		w.Header.Set(partsHeader, "1")
		w.Data = must(json.Marshal(seqs))
	}
	seq, err := j.store(ctx, w)
	return Position(seq), err
}

func (j clusterJournal) whole(ctx context.Context, m stored) (data []byte, err error) {
	if m.header.Get(partsHeader) == "" {
		return m.data, nil
	}
	var seqs []uint64
	if err := json.Unmarshal(m.data, &seqs); err != nil {
		return nil, err
	}
	for _, seq := range seqs {
		part, err := j.get(ctx, server.JSApiMsgGetRequest{Seq: seq})
		if err != nil {
			return nil, err
		} else if part.seq == 0 {
			return nil, fmt.Errorf("record %d has lost a part", m.seq)
		}
		data = append(data, part.data...)
	}
	return data, nil
}

func decodeAll[Record any](ctx context.Context, j clusterJournal, messages []stored) (records []Record, err error) {
	for _, m := range messages {
		data, err := j.whole(ctx, m)
		if err != nil {
			return nil, err
		}
		record, err := decode[Record](data)
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

func readCluster[Record any](ctx context.Context, j clusterJournal, key string, after Position) (records []Record, last Position, err error) {
	err = j.current(ctx, func() error {
		messages, end, err := j.walk(ctx, j.subject(key), uint64(after))
		if last = Position(end); err == nil {
			records, err = decodeAll[Record](ctx, j, messages)
		}
		return err
	})
	return records, max(last, after), err
}

func latestInCluster[Record any](ctx context.Context, j clusterJournal) (records []Record, err error) {
	err = j.current(ctx, func() error {
		messages, err := j.latest(ctx, j.subject(">"))
		if err == nil {
			records, err = decodeAll[Record](ctx, j, messages)
		}
		return err
	})
	return records, err
}

func (j clusterJournal) end(ctx context.Context, key string) (Position, error) {
	var last stored
	err := j.current(ctx, func() (err error) {
		last, err = j.last(ctx, j.subject(key))
		return err
	})
	return Position(last.seq), err
}

// delete purges only up to a new mark, so that a purge that arrives late takes nothing of a successor's.
func (j clusterJournal) delete(ctx context.Context, key string) error {
	before, err := j.mark(ctx, j.marks())
	if err != nil {
		return err
	}
	return errors.Join(
		j.purge(ctx, server.JSApiStreamPurgeRequest{Subject: j.subject(key), Sequence: before}),
		j.purge(ctx, server.JSApiStreamPurgeRequest{Subject: j.parts(key), Sequence: before}),
	)
}
