package agents

import "context"

// Peers is a Mailbox that also knows of others' work.
type Peers interface {
	// Writers names the agent's children that could still write. Plan mode cannot begin before they have ended.
	Writers(ctx context.Context) ([]string, error)
	// Task describes a task on the list, for hooks.
	Task(ctx context.Context, id string) (subject, description string)
}
