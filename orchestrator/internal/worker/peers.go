package worker

import (
	"context"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// Writers implements agents.Peers.
func (m mailbox) Writers(ctx context.Context) (names []string, _ error) {
	entries, err := protocol.Directory.Call(ctx, m.Bus, protocol.DirectoryRequest{Run: m.ref.Run})
	for _, e := range entries {
		if e.Parent == m.ref.Address() && e.Reach > protocol.ReadsOnly && !record.Status(e.Status).Final() {
			names = append(names, e.Name)
		}
	}
	return names, err
}

// Task implements agents.Peers.
func (m mailbox) Task(ctx context.Context, id string) (subject, description string) {
	task, _ := protocol.GetTask.Call(ctx, m.Bus, id) // the call itself reports a task that cannot be found
	return task.Subject, task.Description
}
