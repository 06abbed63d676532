package messaging

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// A handler that has no answer yet says so every heartbeat, and a caller gives up after silence.
	heartbeat = 2 * time.Second
	silence   = 8 * time.Second

	// partHeader marks each message of Coppice's as "ID INDEX COUNT". What lacks it is the server's.
	partHeader = "Coppice-Part"
	// workingHeader marks a heartbeat.
	workingHeader = "Coppice-Working"
)

// partSize leaves room for headers, and for the base64 in which JetStream returns what it has stored.
func (c *cluster) partSize() int { return int(min(c.conn.MaxPayload(), 1<<20) / 2) }

// send publishes data of any size, in parts.
func (c *cluster) send(subject, reply string, data []byte) error {
	id, size := rand.Text(), c.partSize()
	count := max(1, (len(data)+size-1)/size)
	for i := range count {
		err := c.conn.PublishMsg(&nats.Msg{
			Subject: subject, Reply: reply, Data: data[i*size : min(len(data), (i+1)*size)],
			Header: nats.Header{partHeader: {fmt.Sprintf("%s %d %d", id, i, count)}},
		})
		if err != nil {
			return fmt.Errorf("%w: %w", ErrDisconnected, err)
		}
	}
	return nil
}

// assembly joins the parts that arrive on one subscription. A message that lost a part is dropped.
type assembly map[string]*partial

type partial struct {
	data    []byte
	next    int
	touched time.Time
}

func (a assembly) add(msg *nats.Msg) (data []byte, whole bool) {
	var id string
	var index, count int
	if _, err := fmt.Sscanf(msg.Header.Get(partHeader), "%s %d %d", &id, &index, &count); err != nil || count == 1 {
		return msg.Data, err == nil
	}
	for other, p := range a {
		if time.Since(p.touched) > storeTimeout {
			delete(a, other)
		}
	}
	if index == 0 {
		a[id] = &partial{}
	}
	p := a[id]
	delete(a, id)
	if p == nil || p.next != index || len(p.data) > 8*maxPayload {
		return nil, false
	}
	if p.data, p.next, p.touched = append(p.data, msg.Data...), index+1, time.Now(); p.next < count {
		a[id] = p
	}
	return p.data, p.next == count
}

// exchange is a request that waits for its reply.
type exchange struct {
	subject string
	parts   assembly
	alive   chan struct{}
	done    chan outcome
}

type outcome struct {
	data []byte
	err  error
}

func (x *exchange) end(data []byte, err error) {
	select {
	case x.done <- outcome{data, err}:
	default:
	}
}

func (c *cluster) deliver(msg *nats.Msg) {
	value, waiting := c.pending.Load(msg.Subject)
	if !waiting {
		return
	}
	x := value.(*exchange)
	switch {
	case msg.Header.Get("Status") == "503":
		x.end(nil, fmt.Errorf("%w: %w", ErrDisconnected, nats.ErrNoResponders))
	case msg.Header.Get(workingHeader) != "":
	case msg.Header.Get(partHeader) == "":
		x.end(msg.Data, nil)
	default:
		if data, whole := x.parts.add(msg); whole {
			x.end(data, nil)
		}
	}
	select {
	case x.alive <- struct{}{}:
	default:
	}
}

// roundTrip has post send a request, and waits for as long as there is a sign of life every patience.
func (c *cluster) roundTrip(ctx context.Context, subject string, patience time.Duration, post func(reply string) error) ([]byte, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	reply := c.inbox + strconv.FormatUint(c.serial.Add(1), 36)
	x := &exchange{subject: subject, parts: assembly{}, alive: make(chan struct{}, 1), done: make(chan outcome, 1)}
	c.pending.Store(reply, x)
	defer c.pending.Delete(reply)
	if err := post(reply); err != nil {
		return nil, err
	}
	for timer := time.NewTimer(patience); ; timer.Reset(patience) {
		select {
		case got := <-x.done:
			return got.data, got.err
		case <-x.alive:
		case <-timer.C:
			return nil, fmt.Errorf("%w: %w", ErrDisconnected, nats.ErrTimeout)
		case <-c.closed:
			return nil, fmt.Errorf("%w: %w", ErrDisconnected, nats.ErrConnectionClosed)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *cluster) call(ctx context.Context, name string, data []byte) ([]byte, error) {
	subject := c.prefix + name
	// Nothing comes back until all of a large request has arrived.
	patience := silence + time.Duration(len(data)>>18)*time.Second
	reply, err := c.roundTrip(ctx, subject, patience, func(reply string) error { return c.send(subject, reply, data) })
	c.note(err)
	return reply, err
}

var forbiddenSubject = regexp.MustCompile(`Publish to "([^"]+)"`)

// noteViolation ends the requests that the server has dropped for want of rights.
func (c *cluster) noteViolation(err error) {
	if found := forbiddenSubject.FindStringSubmatch(err.Error()); found != nil && errors.Is(err, nats.ErrPermissionViolation) {
		c.failPending(found[1], Refusal("the NATS server does not let these credentials use "+found[1]))
	}
}

// failPending ends the requests on a subject, or all for "".
func (c *cluster) failPending(subject string, err error) {
	for _, value := range c.pending.Range {
		if x := value.(*exchange); subject == "" || x.subject == subject {
			x.end(nil, err)
		}
	}
}

// listen passes on whole messages, one at a time.
func (c *cluster) listen(name string, receive func(data []byte, reply string)) error {
	parts := assembly{}
	_, err := c.subscribe(c.prefix+name, func(msg *nats.Msg) {
		if data, whole := parts.add(msg); whole {
			receive(data, msg.Reply)
		}
	})
	return err
}

// serve answers requests, except while the bus has a lease that it is not sure of.
func (c *cluster) serve(name string, handle func(request []byte) (reply []byte)) error {
	return c.listen(name, func(request []byte, reply string) {
		// A reply goes out with this connection's rights, so it may go only to an inbox.
		if !strings.HasPrefix(reply, c.prefix+"inbox.") || !c.inOffice() {
			return
		}
		c.asked.Store(time.Now().UnixNano())
		answered := make(chan []byte, 1)
		go func() { answered <- handle(request) }()
		go func() {
			for beat := time.NewTicker(heartbeat); ; {
				select {
				case data := <-answered:
					if c.inOffice() {
						_ = c.send(reply, "", data) // a caller that hears nothing asks again
					}
					return
				case <-beat.C:
					if c.inOffice() {
						_ = c.conn.PublishMsg(&nats.Msg{Subject: reply, Header: nats.Header{workingHeader: {"1"}}})
					}
				case <-c.closed:
					return
				}
			}
		}()
	})
}

// withEnv returns a request in which each field named Env, also of the structs that it holds by value, is what env returns.
func withEnv[Request any](request Request, env func() []string) Request {
	var set func(reflect.Value)
	set = func(value reflect.Value) {
		if value.Kind() != reflect.Struct {
			return
		}
		for field, inner := range value.Fields() {
			if field.Name == "Env" && field.Type == reflect.TypeFor[[]string]() {
				inner.Set(reflect.ValueOf(slices.Clone(env())))
			} else if field.IsExported() {
				set(inner)
			}
		}
	}
	set(reflect.ValueOf(&request).Elem())
	return request
}

func noEnv() []string { return nil }

func (c *cluster) lentEnv() []string {
	if env := c.env.Load(); env != nil {
		return (*env)()
	}
	return nil
}
