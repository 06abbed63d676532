// Package agents runs model agents: their types, the loop, the tools, and the rules that judge each call.
//
// [LoadKit] reads the user's types, rules and extensions. An [Agent] joins one [Type] to a folder and a
// transcript, and [Runtime.Run] drives it until it has finished. All that an agent knows is in its
// transcript, so running it again, in any process or folder, takes up where it stopped.
//
// The caller supplies storage, a worktree and the ways to reach other agents: a [Transcript], a [Workspace]
// (a slot of package worktree), a [Mailbox], and tools made with [NewTool].
package agents

import (
	"context"
	"errors"
	"time"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/history"
	"coppice/agents/internal/loop"
	"coppice/agents/internal/tool"
	"coppice/internal/proc"
)

// Agent is all that one Run needs.
type Agent struct {
	// Name and Run identify the agent to hooks. Child says that another agent started it.
	Name, Run string
	Child     bool
	Type      Type
	// Model is the one to use. When empty it is the type's, or else the run's.
	Model string
	// Runner, if set, takes the place of the built-in loop and its model.
	Runner *Runner
	// Scratch, if set, runs f and then undoes what it wrote in the Workspace.
	Scratch func(ctx context.Context, f func() error) error
	// Kit holds the user's rules and extensions. When nil there are none.
	Kit *Kit
	// Authority is the run's or the parent's. The type can only narrow it.
	Authority Authority
	// MaxTurns bounds the model's turns in one Run. Zero is unlimited.
	MaxTurns int
	// Env is the run's environment, from which providers' keys and URLs are taken.
	Env        []string
	Workspace  Workspace
	Transcript Transcript
	// Sandbox confines commands, unless it is nil or the mode is bypassPermissions.
	Sandbox proc.Launcher
	// Hidden are the absolute paths that file tools must not show.
	Hidden []string
	// Inputs is the brief, then any feedback. Those already in the transcript are skipped.
	Inputs []Input
	// Mail, if set, is read before each turn, and before the agent finishes.
	Mail Mailbox
	// Peers may be nil for an agent that starts no others.
	Peers Peers
	// Tools adds to the built-in ones. All are offered, unless a type's list or a deny rule withholds them.
	Tools []Tool
	// Observe, if set, is told each new activity, such as "Edit a.go", "thinking" or "rate limited, 20 s".
	// It is called concurrently and must not block.
	Observe func(activity string)
	// Wrote, if set, is called after each call that may have changed files by other means than a command of the Workspace or Sandbox.
	// It is given the file's path in the workspace, or "" if that is not known.
	Wrote func(path string)
	// Ask waits for a person's answer. When nil, all that needs one is denied. It is called concurrently.
	Ask func(context.Context, Question) (Answer, error)
	// Learn keeps the lesson of a reflection, and may be given one again after a crash. When nil, the agent does not reflect.
	Learn func(ctx context.Context, lesson string) error
	// Denied, if set, is told of each call that is denied. It is called concurrently.
	Denied func(Decision)
}

// Peers tells an agent of others' work.
type Peers interface {
	// Writers names the agent's children that could still write. Plan mode cannot begin before they have ended.
	Writers(ctx context.Context) ([]string, error)
	// Task describes a task on the list, for hooks.
	Task(ctx context.Context, id string) (subject, description string)
}

type (
	// Workspace is the agent's slot: its folders, and the launcher of its commands.
	Workspace = tool.Workspace
	// Transcript is append-only. Entries are stored before they are acted on,
	// and those of one Append are one atomic write.
	Transcript = history.Store
	// Entry is one record of a transcript. Its JSON is a stored format.
	Entry = chat.Entry
	// Usage counts tokens and their cost.
	Usage = chat.Usage
	// Input enters the transcript once, by ID.
	Input = loop.Input
	// Mailbox holds an agent's mail.
	Mailbox = loop.Mailbox
	// ModelError is a request that gave no usable reply, after any retries.
	ModelError = chat.Error
)

// The errors for an agent that was stopped before it had finished. It can be run again.
var (
	ErrTurnLimit = loop.ErrTurnLimit
	ErrStuck     = loop.ErrStuck
	ErrHalted    = errors.New("a hook stopped the agent")
)

// Note returns an entry that is shown in logs and never sent to the model.
func Note(text string) Entry {
	return Entry{Kind: chat.KindNote, Time: time.Now().UTC(), Body: text}
}

// Quote sets off somebody else's text for a model. Every line begins with "| ",
// so none can pass for the words around the quotation.
func Quote(text string) string { return chat.Quote(text) }
