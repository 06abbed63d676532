package messaging

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const (
	// writeHeader identifies one write through all its repeats.
	writeHeader = "Coppice-Write"
	// termHeader holds the term of the lease under which a message was written.
	termHeader = "Coppice-Term"
)

// isOwn is false for such things as a reply of the server's, which anybody can have sent to any subject.
func (m stored) isOwn() bool { return m.header.Get(writeHeader) != "" }

func (m stored) term() uint64 {
	term, _ := strconv.ParseUint(m.header.Get(termHeader), 10, 64) // zero without one
	return term
}

// write is a message on its way into a stream. Each attempt is conditional, so at most one is stored,
// and after a lost acknowledgement the stream itself says whether one was.
type write struct {
	nats.Msg
	// after is the last sequence of the subject, unless anywhere is set.
	after    uint64
	anywhere bool
}

func newWrite(subject string, data []byte) *write {
	return &write{Msg: nats.Msg{Subject: subject, Data: data, Header: nats.Header{writeHeader: {rand.Text()}}}}
}

func (w *write) is(m stored) bool { return m.header.Get(writeHeader) == w.Header.Get(writeHeader) }

// writer is the lease holder's place in a stream that only it may write. Every write expects the
// stream's last sequence, so once a successor has written anything, the server refuses all of them.
type writer struct {
	turn chan struct{}
	last atomic.Uint64
}

// store returns the sequence that the message got, or ErrStale, or ErrLeaseLost.
func (s stream) store(ctx context.Context, w *write) (seq uint64, err error) {
	var sole *writer
	if value, fenced := s.writers.Load(s.name); fenced {
		sole = value.(*writer)
		select {
		case sole.turn <- struct{}{}:
			defer func() { sole.last.Store(max(sole.last.Load(), seq)); <-sole.turn }()
		case <-ctx.Done():
			return 0, ctx.Err()
		}
		w.Header.Set(termHeader, strconv.FormatUint(s.lease.Load().Term, 10))
	} else if w.anywhere {
		w.Header.Set(nats.MsgIdHdr, w.Header.Get(writeHeader)) // the server remembers it for as long as insist tries
	}
	err = s.insist(ctx, func(ctx context.Context, patience time.Duration) error {
		if err := s.hold(ctx); err != nil {
			return err
		}
		if sole != nil {
			w.Header.Set(nats.ExpectedLastSeqHdr, strconv.FormatUint(sole.last.Load(), 10))
		}
		if !w.anywhere {
			w.Header.Set(nats.ExpectedLastSubjSeqHdr, strconv.FormatUint(w.after, 10))
		}
		ack, err := once[server.PubAck](ctx, s.cluster, w.Msg, patience)
		if seq = ack.Sequence; is(err, server.JSStreamWrongLastSequenceErrF, server.JSStreamWrongLastSequenceConstantErr, server.JSStreamDuplicateMessageConflict) {
			seq, err = s.explainRefusal(ctx, w, sole)
		}
		return err
	})
	return seq, err
}

var errUnsettled = fmt.Errorf("%w: an earlier write has not settled", ErrDisconnected)

// explainRefusal reads what stands in a write's way, which may be an earlier attempt of its own.
func (s stream) explainRefusal(ctx context.Context, w *write, sole *writer) (uint64, error) {
	if sole != nil {
		switch m, err := s.next(ctx, ">", sole.last.Load()); {
		case err != nil || w.is(m):
			return m.seq, err
		case m.term() > s.lease.Load().Term:
			s.lease.Load().end(ErrLeaseLost)
			return 0, ErrLeaseLost
		case m.seq > 0: // a write whose caller gave up on it
			sole.last.Store(m.seq)
			return 0, errUnsettled
		}
	}
	if w.anywhere {
		return 0, errUnsettled
	}
	switch m, err := s.next(ctx, w.Subject, w.after); {
	case err != nil || w.is(m):
		return m.seq, err
	case m.isOwn():
		return 0, ErrStale
	case m.seq > 0:
		w.after = m.seq
		return 0, errUnsettled
	}
	if m, err := s.last(ctx, w.Subject); err != nil {
		return 0, err
	} else if m.seq < w.after { // the subject was purged
		return 0, ErrStale
	}
	return 0, errUnsettled
}

// fence makes the lease's holder the stream's only writer. All that a predecessor will ever store is before the mark that this leaves.
func (s stream) fence(ctx context.Context, mark string) error {
	if _, fenced := s.writers.Load(s.name); fenced {
		return nil
	}
	last, err := s.last(ctx, ">")
	if err != nil {
		return err
	}
	// A mark is never purged, and the one before this may be a successor's.
	if previous, err := s.lastOwn(ctx, mark); err != nil {
		return err
	} else if previous.term() > s.lease.Load().Term {
		s.lease.Load().end(ErrLeaseLost)
		return ErrLeaseLost
	}
	s.writeAfter(last.seq)
	_, err = s.mark(ctx, mark)
	return err
}

func (s stream) writeAfter(seq uint64) {
	sole := &writer{turn: make(chan struct{}, 1)}
	sole.last.Store(seq)
	s.writers.Store(s.name, sole)
}

var errBehind = fmt.Errorf("%w: the server that answers is behind", ErrDisconnected)

// current runs read on a server that has all that was ever stored, if this bus is the stream's only writer.
// A leader that is cut off from the others goes on answering for some seconds after they have replaced it.
func (s stream) current(ctx context.Context, read func() error) error {
	value, fenced := s.writers.Load(s.name)
	return s.insist(ctx, func(ctx context.Context, _ time.Duration) error {
		if !fenced {
			return read()
		}
		written, moves := value.(*writer).last.Load(), s.conn.Stats().Reconnects
		last, err := s.last(ctx, ">") // no purge takes a stream's last message
		if err == nil && last.seq >= written {
			err = read()
		}
		if err == nil && (last.seq < written || s.conn.Stats().Reconnects != moves) {
			return errBehind
		}
		return err
	})
}

func (s stream) mark(ctx context.Context, subject string) (uint64, error) {
	w := newWrite(subject, nil)
	w.anywhere = true
	return s.store(ctx, w)
}

func (s stream) purge(ctx context.Context, request server.JSApiStreamPurgeRequest) error {
	if err := s.hold(ctx); err != nil {
		return err
	}
	_, err := api[struct{}](ctx, s, "PURGE", request)
	return err
}

func (s stream) hold(ctx context.Context) error {
	if lease := s.lease.Load(); lease != nil && !s.unleased {
		return lease.Hold(ctx)
	}
	return nil
}
