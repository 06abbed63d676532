package tool

import (
	"context"
	"slices"

	"coppice/internal/proc"
)

// Workspace is the agent's slot. Its Start fills in the folder when the command
// has none, and the run's environment, which the command adds to and unsets from.
type Workspace interface {
	proc.Launcher
	// Dir is the absolute path of the worktree.
	Dir() string
	// TempDir is a folder outside Dir for scratch files.
	TempDir() string
}

var providerKeys = []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY"}

// WithoutKeys returns a workspace whose commands do not get the providers' keys.
func WithoutKeys(w Workspace) Workspace { return keyless{w} }

type keyless struct{ Workspace }

func (k keyless) Start(ctx context.Context, c proc.Command) (*proc.Process, error) {
	c.Unset = slices.Concat(c.Unset, providerKeys)
	return k.Workspace.Start(ctx, c)
}
