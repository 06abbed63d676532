package orchestrator

import (
	"context"
	"time"

	"coppice/orchestrator/internal/protocol"
)

// GCRequest says what to free.
type GCRequest struct {
	DryRun bool
	// OlderThan is the age at which transcripts of finished work, and gate logs, go.
	OlderThan time.Duration
	// Discard names runs, or tasks' branches, whose unlanded work is to go too.
	Discard []string
}

// Freed is one thing that GC removed, or would.
type Freed struct {
	// Kind is worktree, pins, branch, bundles, transcript, artifact or log.
	Kind  string `json:"kind"`
	Name  string `json:"name"`
	Bytes int64  `json:"bytes,omitempty"`
}

// GC frees idle worktrees, the pins of landed work, and old transcripts and logs.
func (c *Client) GC(ctx context.Context, request GCRequest) ([]Freed, error) {
	collected, err := call(ctx, c, protocol.Collect, protocol.CollectRequest{
		DryRun: request.DryRun, Before: time.Now().Add(-request.OlderThan), Discard: request.Discard,
	})
	freed := make([]Freed, len(collected))
	for i, thing := range collected {
		freed[i] = Freed(thing)
	}
	return freed, err
}
