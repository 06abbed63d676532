package messaging

import (
	"context"
	"errors"
	"sync"

	"github.com/nats-io/nats.go"
)

// Endpoint is the subject of one kind of request. Requests are never stored.
type Endpoint[Request, Reply any] string

// Refusal is an error that blames the request, not the one who serves it.
type Refusal string

func (r Refusal) Error() string { return string(r) }

type answer[Reply any] struct {
	Reply        Reply  `json:"reply"`
	Error        string `json:"error,omitempty"`
	Refused      bool   `json:"refused,omitempty"`
	Disconnected bool   `json:"disconnected,omitempty"`
}

// Call sends a request and waits for its reply, for as long as ctx lasts. A
// Refusal or ErrDisconnected from the handler is one for the caller too.
func (e Endpoint[Request, Reply]) Call(ctx context.Context, bus *Bus, request Request) (reply Reply, err error) {
	if !bus.insists {
		return e.call(ctx, bus, request)
	}
	err = retry(ctx, func() (err error) {
		reply, err = e.call(ctx, bus, request)
		return err
	})
	return reply, err
}

func (e Endpoint[Request, Reply]) call(ctx context.Context, bus *Bus, request Request) (none Reply, err error) {
	data, err := e.exchange(ctx, bus, request)
	if err != nil {
		return none, err
	}
	got, err := decode[answer[Reply]](data)
	switch {
	case err != nil:
		return none, err
	case got.Disconnected:
		return none, ErrDisconnected
	case got.Refused:
		return none, Refusal(got.Error)
	case got.Error != "":
		return none, errors.New(got.Error)
	}
	return got.Reply, nil
}

func (e Endpoint[Request, Reply]) exchange(ctx context.Context, bus *Bus, request Request) ([]byte, error) {
	if bus.conn != nil {
		data, err := encode(request)
		if err != nil {
			return nil, err
		}
		msg, err := bus.conn.RequestWithContext(ctx, subjectPrefix+string(e), data)
		if err == nil {
			return msg.Data, nil
		} else if bus.cluster == nil || !errors.Is(err, nats.ErrNoResponders) {
			return nil, bus.classify(err)
		}
	}
	data, err := encode(withEnv(request, noEnv))
	if err != nil {
		return nil, err
	}
	return bus.cluster.call(ctx, string(e), data)
}

// Handle serves the endpoint until bus is closed. Each request gets a
// goroutine, so a handler may wait, and requests keep no order.
func (e Endpoint[Request, Reply]) Handle(ctx context.Context, bus *Bus, handler func(context.Context, Request) (Reply, error)) error {
	handle := func(data []byte, outside bool) []byte {
		var reply Reply
		request, err := decode[Request](data)
		ctx := ctx
		if outside && bus.conn != nil && bus.cluster.env.Load() == nil {
			err = ErrDisconnected
		} else if outside {
			ctx, request = context.WithValue(ctx, outsideKey{}, true), withEnv(request, bus.cluster.lentEnv)
		}
		if err == nil {
			reply, err = handler(ctx, request)
		}
		return encodeAnswer(reply, err)
	}
	if bus.cluster != nil {
		if err := bus.cluster.serve(string(e), func(data []byte) []byte { return handle(data, true) }); err != nil {
			return err
		}
	}
	return subscribe(bus, string(e), func(msg *nats.Msg) {
		go func() {
			if err := msg.Respond(handle(msg.Data, false)); err != nil {
				_ = msg.Respond(encodeAnswer(*new(Reply), err)) // fails only if the connection is gone
			}
		}()
	})
}

func encodeAnswer[Reply any](reply Reply, failure error) []byte {
	result := answer[Reply]{Reply: reply, Disconnected: errors.Is(failure, ErrDisconnected)}
	if failure != nil {
		result.Error = failure.Error()
		_, result.Refused = errors.AsType[Refusal](failure)
	}
	data, err := encode(result)
	if err != nil {
		data, _ = encode(answer[Reply]{Error: err.Error()}) // failing that, the caller cannot decode the answer
	}
	return data
}

// Topic is the subject of one kind of notice. Notices of one sender arrive in
// order, at those who listen at the time, and are never stored. An outside server may lose some.
type Topic[Notice any] string

// Publish sends a notice without waiting.
func (t Topic[Notice]) Publish(bus *Bus, notice Notice) error {
	if c := bus.cluster; c != nil && c.inOffice() {
		data, err := encode(withEnv(notice, noEnv))
		if err == nil {
			err = c.send(c.prefix+string(t), "", data)
		}
		if bus.conn == nil {
			return err
		}
	}
	data, err := encode(notice)
	if err != nil || bus.conn == nil {
		return err
	}
	return bus.classify(bus.conn.Publish(subjectPrefix+string(t), data))
}

// Listen passes notices to receive, one at a time, until bus is closed.
func (t Topic[Notice]) Listen(bus *Bus, receive func(Notice)) error {
	var turn sync.Mutex
	pass := func(data []byte, _ string) {
		if notice, err := decode[Notice](data); err == nil {
			turn.Lock()
			defer turn.Unlock()
			receive(notice)
		}
	}
	if bus.cluster != nil {
		if err := bus.cluster.listen(string(t), pass); err != nil {
			return err
		}
	}
	return subscribe(bus, string(t), func(msg *nats.Msg) { pass(msg.Data, "") })
}

func subscribe(bus *Bus, subject string, receive nats.MsgHandler) error {
	if bus.conn == nil {
		return nil
	}
	subscription, err := bus.conn.Subscribe(subjectPrefix+subject, receive)
	if err != nil {
		return bus.classify(err)
	}
	// By default a burst is dropped, and its senders would wait for ever.
	if err := subscription.SetPendingLimits(-1, -1); err != nil {
		return err
	}
	return bus.classify(bus.conn.Flush())
}
