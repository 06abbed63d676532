package tool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"coppice/agents/internal/chat"
)

// MaxOutput bounds a result, in bytes. Tools that can page their output stay below it by themselves.
const MaxOutput = 100_000

const interrupted = "This call was interrupted, and its outcome is unknown: it may have run in full, in part or not at all. " +
	"Check what it did before you repeat it."

// Abort is a fault that is not the call's. It ends the agent, and leaves the call without a result.
type Abort struct{ Err error }

func (a Abort) Error() string { return a.Err.Error() }

func (a Abort) Unwrap() error { return a.Err }

// Dispatcher is the one path from a model's call to a tool.
type Dispatcher struct {
	Tools Set
	// Guard judges a valid call, and runs it if it may.
	Guard func(context.Context, Use) (Output, error)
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

// Recover gives a result to each call that an earlier run left without one. One
// that only waited for approval is made again.
func (d Dispatcher) Recover(ctx context.Context, calls []chat.Block, waited func(id string) bool) error {
	var rejoin []chat.Block
	var lost []chat.Entry
	for _, call := range calls {
		if d.spec(call).Rejoin || waited(call.ID) {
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
	t, _ := d.Tools.Find(call.Direct().Name)
	return t.spec
}

func (d Dispatcher) dispatch(ctx context.Context, call chat.Block) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	out, err := d.invoke(ctx, call.Direct())
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if abort, ok := errors.AsType[Abort](err); ok {
		return abort.Err
	}
	if err != nil {
		out.Text, out.Media = err.Error(), nil
	}
	if strings.TrimSpace(out.Text) == "" {
		out.Text = "(no output)"
	}
	return cmp.Or(d.Record(ctx, chat.Entry{
		Kind: chat.KindResult, ID: call.ID, Body: strings.Join(slices.Concat([]string{chat.Clip(out.Text, MaxOutput)}, out.Remarks), "\n\n"),
		Failed: err != nil, Seen: out.Seen, Decision: out.Decision, Planning: out.Planning, Skill: out.Skill, Background: out.Background,
		Media: out.Media, Usage: out.Usage,
	}), out.Halt)
}

func (d Dispatcher) invoke(ctx context.Context, call chat.Block) (out Output, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s crashed: %v", call.Name, cause)
		}
	}()
	t, ok := d.Tools.Find(call.Name)
	switch {
	case call.Name == chat.UseTool && call.Text != "":
		return Output{}, unreadable(call.Text, json.RawMessage(useToolSchema))
	case call.Name == chat.UseTool:
		return d.Tools.explain(call.Input)
	case !ok:
		return Output{}, d.Tools.unknown(call.Name)
	case call.Text != "":
		return Output{}, unreadable(call.Text, t.schema())
	}
	use, err := Bind(t, call)
	if err != nil {
		return Output{}, err
	}
	return d.Guard(ctx, use)
}
