package messaging

import (
	"context"
	"errors"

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
func (e Endpoint[Request, Reply]) Call(ctx context.Context, bus *Bus, request Request) (none Reply, err error) {
	data, err := encode(request)
	if err != nil {
		return none, err
	}
	msg, err := bus.conn.RequestWithContext(ctx, subjectPrefix+string(e), data)
	if err != nil {
		return none, bus.classify(err)
	}
	got, err := decode[answer[Reply]](msg.Data)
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

// Handle serves the endpoint until bus is closed. Each request gets a
// goroutine, so a handler may wait, and requests keep no order.
func (e Endpoint[Request, Reply]) Handle(ctx context.Context, bus *Bus, handler func(context.Context, Request) (Reply, error)) error {
	return subscribe(bus, string(e), func(msg *nats.Msg) {
		go func() {
			var reply Reply
			request, err := decode[Request](msg.Data)
			if err == nil {
				reply, err = handler(ctx, request)
			}
			if err := respond(msg, reply, err); err != nil {
				_ = respond(msg, *new(Reply), err) // fails only if the connection is gone
			}
		}()
	})
}

func respond[Reply any](msg *nats.Msg, reply Reply, failure error) error {
	result := answer[Reply]{Reply: reply, Disconnected: errors.Is(failure, ErrDisconnected)}
	if failure != nil {
		result.Error = failure.Error()
		_, result.Refused = errors.AsType[Refusal](failure)
	}
	data, err := encode(result)
	if err != nil {
		return err
	}
	return msg.Respond(data)
}

// Topic is the subject of one kind of notice. Notices of one sender arrive in
// order, at those who listen at the time, and are never stored.
type Topic[Notice any] string

// Publish sends a notice without waiting.
func (t Topic[Notice]) Publish(bus *Bus, notice Notice) error {
	data, err := encode(notice)
	if err != nil {
		return err
	}
	return bus.classify(bus.conn.Publish(subjectPrefix+string(t), data))
}

// Listen passes notices to receive, one at a time, until bus is closed.
func (t Topic[Notice]) Listen(bus *Bus, receive func(Notice)) error {
	return subscribe(bus, string(t), func(msg *nats.Msg) {
		if notice, err := decode[Notice](msg.Data); err == nil {
			receive(notice)
		}
	})
}

func subscribe(bus *Bus, subject string, receive nats.MsgHandler) error {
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
