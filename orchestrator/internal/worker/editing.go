package worker

import (
	"context"
	"sync"

	"coppice/agents"
	"coppice/internal/proc"
	"coppice/orchestrator/internal/protocol"
	"coppice/worktree"
)

// editing counts an attempt's running commands. Its lock keeps the notices in order.
type editing struct {
	mu       sync.Mutex
	commands int
}

// announceEdit says that the attempt's files may have changed, or with more commands that they may from now on.
func (a *attempt) announceEdit(moreCommands int) { a.announceEditOf("", moreCommands) }

func (a *attempt) announceEditOf(path string, moreCommands int) {
	if !a.keepsWork() {
		return
	}
	a.editing.mu.Lock()
	defer a.editing.mu.Unlock()
	a.editing.commands += moreCommands
	a.saved.stale.Store(true)
	// What a task without a model wrote is about to be pinned, so it needs no snapshot.
	wrote := moreCommands <= 0 && a.Spec.Prompt != ""
	_ = protocol.Editing.Publish(a.Bus, protocol.EditNotice{Attempt: a.ref, Wrote: wrote, Path: path, Commands: a.editing.commands}) // at worst, a warning is missed
}

// announcing makes an agent announce its edits, also those of commands in the background.
func (a *attempt) announcing(agent agents.Agent) agents.Agent {
	agent.Wrote = func(path string) { a.announceEditOf(path, 0) }
	agent.Workspace = announcedSlot{a.slot, announced{a, a.slot}}
	if agent.Sandbox != nil {
		agent.Sandbox = announced{a, agent.Sandbox}
	}
	return agent
}

// announced is a launcher whose commands are counted while they run.
type announced struct {
	attempt *attempt
	inner   proc.Launcher
}

func (l announced) Start(ctx context.Context, c proc.Command) (*proc.Process, error) {
	process, err := l.inner.Start(ctx, c)
	if err == nil {
		l.attempt.announceEdit(1)
		go func() {
			<-process.Done()
			l.attempt.announceEdit(-1)
		}()
	}
	return process, err
}

type announcedSlot struct {
	*worktree.Slot
	launcher announced
}

func (s announcedSlot) Start(ctx context.Context, c proc.Command) (*proc.Process, error) {
	return s.launcher.Start(ctx, c)
}
