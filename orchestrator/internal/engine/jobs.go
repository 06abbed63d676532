package engine

import (
	"context"
	"strings"

	"coppice/orchestrator/internal/protocol"
	"coppice/worktree"
)

var escapeGlob = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`).Replace

// Protect has every run treat these paths as protected, in place of those given before.
func (e *Engine) Protect(paths []string) {
	patterns := make([]string, len(paths))
	for i, path := range paths {
		patterns[i] = escapeGlob(path)
	}
	e.post(func() { e.jobFiles = patterns })
}

// FastForward is the merge queue's, so that it takes turns with landings.
func (e *Engine) FastForward(ctx context.Context, user *worktree.Repo, branch string, upstream worktree.Target) error {
	return e.queue.FastForward(ctx, user, branch, upstream)
}

// wantPerson tells the daemon's services that something has begun to wait.
func (e *Engine) wantPerson(news protocol.PersonWanted) {
	e.onceStored(func() { _ = protocol.WaitsForPerson.Publish(e.bus, news) }) // it fails only when the daemon ends
}
