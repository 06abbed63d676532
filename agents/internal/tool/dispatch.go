package tool

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"coppice/agents/internal/chat"
)

// MaxOutput bounds a result, in bytes. Tools that can page their output stay below it by themselves.
const MaxOutput = 100_000

const interrupted = "This call was interrupted, and its outcome is unknown: it may have run in full, in part or not at all. " +
	"Check what it did before you repeat it."

// Dispatcher is the one path from a model's call to a tool.
type Dispatcher struct {
	Tools Set
	// Permit returns the reason to refuse a valid call, if there is one.
	Permit func(Effect) error
	// Started is told of each call that is about to run.
	Started func(call chat.Block)
	// Record stores a result. It is called concurrently, and before any call that has to wait for this one.
	Record func(context.Context, ...chat.Entry) error
}

// Run makes the calls of one turn in order, neighbours that are Concurrent side
// by side. A call that the context cuts off is left without a result, for Recover.
func (d Dispatcher) Run(ctx context.Context, calls []chat.Block) error {
	for len(calls) > 0 {
		size := 1
		for size < len(calls) && d.spec(calls[0]).Concurrent && d.spec(calls[size]).Concurrent {
			size++
		}
		group, ctx := errgroup.WithContext(ctx)
		for _, call := range calls[:size] {
			group.Go(func() error { return d.dispatch(ctx, call) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		calls = calls[size:]
	}
	return nil
}

// Recover gives a result to each call that an earlier run left without one.
func (d Dispatcher) Recover(ctx context.Context, calls []chat.Block) error {
	var rejoin []chat.Block
	var lost []chat.Entry
	for _, call := range calls {
		if d.spec(call).Rejoin {
			rejoin = append(rejoin, call)
		} else {
			lost = append(lost, chat.Failure(call, interrupted))
		}
	}
	if err := d.Record(ctx, lost...); err != nil {
		return err
	}
	return d.Run(ctx, rejoin)
}

func (d Dispatcher) spec(call chat.Block) Spec {
	t, _ := d.Tools.find(call.Name)
	return t.spec
}

func (d Dispatcher) dispatch(ctx context.Context, call chat.Block) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	out, err := d.invoke(ctx, call)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	result := chat.Entry{Kind: chat.KindResult, ID: call.ID, Body: out.Text, Seen: out.Seen}
	if err != nil {
		result = chat.Failure(call, err.Error())
	}
	if strings.TrimSpace(result.Body) == "" {
		result.Body = "(no output)"
	}
	result.Body = chat.Clip(result.Body, MaxOutput)
	return d.Record(ctx, result)
}

func (d Dispatcher) invoke(ctx context.Context, call chat.Block) (out Output, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s crashed: %v", call.Name, cause)
		}
	}()
	t, ok := d.Tools.find(call.Name)
	if !ok {
		return Output{}, fmt.Errorf("there is no tool %q here; use one of: %s", call.Name, strings.Join(d.Tools.names(), ", "))
	}
	run, err := t.bind(call.Input)
	if err != nil {
		return Output{}, err
	}
	if err := d.Permit(t.effect); err != nil {
		return Output{}, err
	}
	d.Started(call)
	return run(ctx, Call{ID: call.ID})
}
