package agents

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"coppice/agents/internal/catalog"
	"coppice/agents/internal/instructions"
	"coppice/agents/internal/memory"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/realpath"
)

// systemPrompt holds nothing particular to one agent, so that siblings share a cached prefix.
func (a *actor) systemPrompt(ctx context.Context, notes *memory.Memory) (string, error) {
	for _, warning := range a.instructions.Warnings {
		a.note(ctx, warning.Error())
	}
	skills, err := a.preloadSkills(ctx)
	return paragraphs(strings.TrimSpace(a.Type.Prompt), a.instructions.Text, skills, a.memoryPrompt(ctx, notes)), err
}

// loadInstructions leaves out what the agent may not read, so that an import is no way around a rule.
func (a *actor) loadInstructions(ctx context.Context) *instructions.Set {
	sources, worktree := a.Kit.sources, a.Workspace.Dir()
	screens := a.policy(ctx).Screen(permission.Request{Tool: "Read", Effect: permission.ReadsFiles})
	return instructions.Load(instructions.Sources{
		Home: a.Kit.home(), UserDir: catalog.UserDir(sources.Env), Checkout: sources.Root, Worktree: worktree,
		Allow: func(path string) bool {
			inCheckout := path
			if name, ok := realpath.Below(worktree, path); ok {
				inCheckout = filepath.Join(sources.Root, name)
			}
			excludes := func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, inCheckout) }
			return !screens(path, realpath.Resolve(path)) && !a.judges(path) && !slices.ContainsFunc(a.Kit.excludes, excludes)
		},
	})
}

// judges reports whether an input asks the agent to judge a file, a link that leads to it, or what it leads to.
func (a *actor) judges(path string) bool {
	return slices.ContainsFunc(a.Inputs, func(in Input) bool {
		if len(in.Judged) == 0 {
			return false
		}
		named, _ := realpath.Below(a.Workspace.Dir(), path)
		target, _ := realpath.Below(realpath.Resolve(a.Workspace.Dir()), realpath.Resolve(path))
		return slices.ContainsFunc(in.Judged, func(judged string) bool {
			return strings.EqualFold(judged, target) || strings.HasPrefix(strings.ToLower(named)+"/", strings.ToLower(judged)+"/")
		})
	})
}

// instructionsFor returns those that first apply now that a call has used a file.
func (a *actor) instructionsFor(t *trial) []string {
	if effect := t.Request.Effect; effect != permission.ReadsFiles && effect != permission.WritesFiles || t.Text("file_path")+t.Text("notebook_path") == "" {
		return nil
	}
	if text := a.instructions.Touch(t.Request.Argument); text != "" {
		return []string{text}
	}
	return nil
}
