// Package loop drives one agent: ask the model, run its calls, repeat.
package loop

import (
	"context"
	"errors"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/history"
	"coppice/agents/internal/tool"
)

// ErrTurnLimit is returned for an agent that used all its turns.
var ErrTurnLimit = errors.New("turn limit reached")

// Input is something for the agent to act on. It enters the transcript once, by ID.
type Input struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	// Quiet mail is no reason for a model that has finished to go on.
	Quiet bool `json:"-"`
	// Reflect has the model explain what went wrong, in a turn without tools, before it acts on the input.
	Reflect bool `json:"reflect,omitempty"`
	// Judged are the paths in the workspace that the agent is asked to judge. None is loaded as instructions.
	Judged []string `json:"-"`
}

// Loop is one run of one agent.
type Loop struct {
	History *history.History
	Model   chat.Model
	Tools   tool.Dispatcher
	// System is used only if the transcript has no system prompt yet.
	System string
	Folder string
	Inputs []Input
	// Mail may be nil.
	Mail   Mailbox
	Events *Events
	// MaxTurns is unlimited when zero.
	MaxTurns int
	// MayCompact, if set, can put off a compaction that is not yet forced.
	MayCompact func(context.Context) bool
	// Recall, if set, returns what the model is told again after a compaction.
	Recall func(context.Context) string
	// Learn, if set, keeps the lesson of a reflection.
	Learn func(ctx context.Context, lesson string) error

	turns   int
	repeats repeats
	// textCalls counts the replies in a row that held a call as text.
	textCalls int
	// cutOffs counts those that reached the output limit without a call.
	cutOffs int
}

// Run goes on from wherever the transcript ends, until the model has finished.
func (l *Loop) Run(ctx context.Context) error {
	if err := l.Tools.Recover(ctx, l.History.Pending(), l.History.Waits); err != nil {
		return err
	}
	if err := l.takeInputs(ctx, l.Inputs); err != nil {
		return err
	}
	if err := l.reflect(ctx); err != nil {
		return err
	}
	for ; ; l.turns++ {
		if err := l.listen(ctx); err != nil || l.History.Finished() {
			return err
		}
		if l.MaxTurns > 0 && l.turns == l.MaxTurns {
			return ErrTurnLimit
		}
		reply, err := l.ask(ctx)
		if err != nil {
			return err
		}
		if err := l.record(ctx, reply); err != nil {
			return err
		}
		if err := l.Tools.Run(ctx, l.History.Pending()); err != nil {
			return err
		}
		if err := l.checkRepeats(ctx); err != nil {
			return err
		}
	}
}
