package messaging

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
)

// stream is a JetStream stream on an outside server. All its reads are answered by its leader:
// consumers and direct reads may be served by a follower that is behind, and need wider rights.
type stream struct {
	*cluster
	name string
	// unleased lets requests outlast the lease.
	unleased bool
}

func (c *cluster) stream(name string) stream {
	return stream{cluster: c, name: "coppice_" + c.Project + "_" + name}
}

// readers is how many reads of one stream are under way at once, to hide the network's latency.
const readers = 32

// once sends one request to JetStream. Errors that pass with an election are ErrDisconnected.
func once[Reply any](ctx context.Context, c *cluster, msg nats.Msg, patience time.Duration) (reply Reply, err error) {
	defer func() { c.note(err) }()
	data, err := c.roundTrip(ctx, msg.Subject, patience, func(inbox string) error {
		if msg.Reply = inbox; c.conn.IsClosed() {
			return fmt.Errorf("%w: %w", ErrDisconnected, nats.ErrConnectionClosed)
		}
		if err := c.conn.PublishMsg(&msg); err != nil {
			return fmt.Errorf("%w: %w", ErrDisconnected, err)
		}
		return nil
	})
	var status server.ApiResponse
	if err == nil {
		err = errors.Join(json.Unmarshal(data, &status), json.Unmarshal(data, &reply))
	}
	switch {
	case err != nil || status.Error == nil:
		return reply, err
	case is(status.Error, server.JSClusterNotAvailErr, server.JSClusterNotLeaderErr, server.JSClusterIncompleteErr, server.JSStreamOfflineErr, server.JSStreamTooManyRequests):
		return reply, fmt.Errorf("%w: %w", ErrDisconnected, status.Error)
	}
	return reply, status.Error
}

func is(err error, codes ...server.ErrorIdentifier) bool {
	refusal, ok := errors.AsType[*server.ApiError](err)
	return ok && slices.Contains(codes, server.ErrorIdentifier(refusal.ErrCode))
}

// insist repeats try through elections and broken links, with ever more patience. The holder of a
// lease goes on for as long as it has that, since all else waits for the same cluster.
func (s stream) insist(ctx context.Context, try func(ctx context.Context, patience time.Duration) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if lease := s.lease.Load(); lease == nil {
		defer time.AfterFunc(storeTimeout, func() { cancel(errNoStore) }).Stop()
	} else if !s.unleased {
		defer context.AfterFunc(lease.held, func() { cancel(context.Cause(lease.held)) })()
	}
	patience := 2 * time.Second
	err := retry(ctx, func() error {
		err := try(ctx, patience)
		if errors.Is(err, nats.ErrTimeout) {
			patience = min(patience+time.Second, 2*silence)
		}
		return err
	})
	if cause := context.Cause(ctx); err != nil && errors.Is(cause, ErrDisconnected) {
		return cause
	}
	return err
}

var errNoStore = fmt.Errorf("%w: JetStream did not answer for %v", ErrDisconnected, storeTimeout)

// api calls JetStream's API about the stream.
func api[Reply, Request any](ctx context.Context, s stream, verb string, request Request) (reply Reply, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	err = s.insist(ctx, func(ctx context.Context, patience time.Duration) (err error) {
		reply, err = once[Reply](ctx, s.cluster, nats.Msg{Subject: "$JS.API.STREAM." + verb + "." + s.name, Data: body}, patience)
		return err
	})
	return reply, err
}

// create makes the stream unless it exists, and gives it the replicas that were asked for by number.
func (s stream) create(ctx context.Context, config server.StreamConfig) error {
	config.Name, config.Replicas, config.Storage = s.name, s.Replicas, server.FileStorage
	info, err := api[server.JSApiStreamInfoResponse](ctx, s, "INFO", struct{}{})
	switch {
	case err == nil && (s.Replicas == 0 || s.Replicas == info.Config.Replicas):
		return nil
	case err == nil:
		_, err = api[struct{}](ctx, s, "UPDATE", config)
		return err
	case !is(err, server.JSStreamNotFoundErr):
		return err
	case s.Replicas == 0 && s.conn.ConnectedClusterName() != "":
		config.Replicas = 3
	}
	err = s.place(ctx, config)
	if s.Replicas == 0 && is(err, server.JSStreamReplicasNotSupportedErr) { // a single server that has a cluster's name
		config.Replicas = 1
		err = s.place(ctx, config)
	}
	return err
}

// placementTime covers the heartbeats by which a cluster that has just started learns of its servers.
const placementTime = 45 * time.Second

func (s stream) place(ctx context.Context, config server.StreamConfig) error {
	for since := time.Now(); ; time.Sleep(250 * time.Millisecond) {
		if _, err := api[struct{}](ctx, s, "CREATE", config); !is(err, server.JSClusterNoPeersErrF) {
			return err
		} else if time.Since(since) > placementTime {
			return fmt.Errorf("%w; %d servers must be up, or set nats.replicas", err, config.Replicas)
		}
	}
}

// stored is a message in a stream. The zero value stands for none.
type stored struct {
	subject string
	seq     uint64
	time    time.Time
	header  nats.Header
	data    []byte
}

func (s stream) get(ctx context.Context, request server.JSApiMsgGetRequest) (m stored, err error) {
	reply, err := api[server.JSApiMsgGetResponse](ctx, s, "MSG.GET", request)
	if is(err, server.JSNoMessageFoundErr, server.JSStreamNotFoundErr) {
		return stored{}, nil
	} else if err != nil || reply.Message == nil {
		return stored{}, err
	}
	m = stored{subject: reply.Message.Subject, seq: reply.Message.Sequence, time: reply.Message.Time, data: reply.Message.Data}
	if len(reply.Message.Header) > 0 {
		m.header, err = nats.DecodeHeadersMsg(reply.Message.Header)
	}
	return m, err
}

func (s stream) last(ctx context.Context, filter string) (stored, error) {
	return s.get(ctx, server.JSApiMsgGetRequest{LastFor: filter})
}

func (s stream) next(ctx context.Context, filter string, after uint64) (stored, error) {
	return s.get(ctx, server.JSApiMsgGetRequest{NextFor: filter, Seq: after + 1})
}

// lastOwn is last, but passes over what Coppice did not write.
func (s stream) lastOwn(ctx context.Context, subject string) (stored, error) {
	m, err := s.last(ctx, subject)
	if err != nil || m.seq == 0 || m.isOwn() {
		return m, err
	}
	all, _, err := s.walk(ctx, subject, 0)
	if len(all) == 0 {
		return stored{}, err
	}
	return all[len(all)-1], err
}

// walk returns Coppice's messages after a sequence, and the sequence up to which it looked.
func (s stream) walk(ctx context.Context, filter string, after uint64) ([]stored, uint64, error) {
	end, err := s.last(ctx, filter)
	if err != nil || end.seq <= after {
		return nil, after, err
	}
	first, err := s.next(ctx, filter, after)
	if err != nil || first.seq == 0 || first.seq > end.seq { // removed meanwhile
		return nil, after, err
	}
	stretches := make([][]stored, min(readers, end.seq-first.seq))
	group, ctx := errgroup.WithContext(ctx)
	for i := range stretches {
		bound := func(i int) uint64 { return first.seq + (end.seq-first.seq)*uint64(i)/uint64(len(stretches)) }
		group.Go(func() error {
			for at := bound(i); at < bound(i+1); {
				m, err := s.next(ctx, filter, at)
				if err != nil || m.seq > bound(i+1) {
					return err
				} else if m.seq == 0 {
					return fmt.Errorf("%w: %s changed while it was read", ErrDisconnected, s.name)
				}
				stretches[i], at = append(stretches[i], m), m.seq
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, after, err
	}
	all := append([]stored{first}, slices.Concat(stretches...)...)
	return slices.DeleteFunc(all, func(m stored) bool { return !m.isOwn() }), end.seq, nil
}

func (s stream) subjects(ctx context.Context, filter string) ([]string, error) {
	subjects := map[string]uint64{}
	for {
		info, err := api[server.JSApiStreamInfoResponse](ctx, s, "INFO", server.JSApiStreamInfoRequest{
			SubjectsFilter: filter, ApiPagedRequest: server.ApiPagedRequest{Offset: len(subjects)},
		})
		if err != nil {
			return nil, err
		}
		before := len(subjects)
		maps.Copy(subjects, info.State.Subjects)
		if len(subjects) >= info.Total || len(subjects) == before {
			return slices.Collect(maps.Keys(subjects)), nil
		}
	}
}

// latest returns the last message of each subject, oldest first.
func (s stream) latest(ctx context.Context, filter string) ([]stored, error) {
	subjects, err := s.subjects(ctx, filter)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var all []stored
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for _, subject := range subjects {
		group.Go(func() error {
			m, err := s.lastOwn(ctx, subject)
			mu.Lock()
			defer mu.Unlock()
			if m.seq > 0 {
				all = append(all, m)
			}
			return err
		})
	}
	err = group.Wait()
	slices.SortFunc(all, func(a, b stored) int { return cmp.Compare(a.seq, b.seq) })
	return all, err
}
