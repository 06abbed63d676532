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

// WithoutKeys returns a workspace whose commands get none of the providers' keys in env.
func WithoutKeys(w Workspace, env []string) Workspace { return Through(w, w, env) }

// Through is WithoutKeys with commands started by another launcher, such as a sandbox.
func Through(w Workspace, l proc.Launcher, env []string) Workspace {
	return keyless{w, l, proc.ProviderKeys(env)}
}

// usualKeys are left out even if only the launcher adds them.
var usualKeys = []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY"}

type keyless struct {
	Workspace
	launcher proc.Launcher
	keys     []string
}

func (k keyless) Start(ctx context.Context, c proc.Command) (*proc.Process, error) {
	c.Unset = slices.Concat(c.Unset, k.keys, usualKeys)
	return k.launcher.Start(ctx, c)
}
