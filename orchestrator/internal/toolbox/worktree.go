package toolbox

import (
	"fmt"
	"strings"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
)

// ExitInput is ExitWorktree's, for agents and sessions.
type ExitInput struct {
	Action         protocol.ExitAction `json:"action" jsonschema:"land, keep or remove."`
	DiscardChanges bool                `json:"discard_changes,omitempty" jsonschema:"With remove: throw the work away."`
	Message        string              `json:"message,omitempty" jsonschema:"With land: the commit's message. Default: those of your own commits."`
}

// ExitActions is the part of ExitWorktree's description that agents and sessions share.
const ExitActions = "Your work is all that the worktree holds, committed or not. " +
	"land puts it through the merge queue, and it reaches the target only if the gate passes; if not, it stays in the worktree for you to mend. " +
	"keep puts it on a branch. remove refuses while there is any, unless discard_changes is true."

// Check refuses an unknown action.
func (in ExitInput) Check() error {
	if in.Action != protocol.Land && in.Action != protocol.Keep && in.Action != protocol.Remove {
		return fmt.Errorf("action is %.40q; use land, keep or remove", in.Action)
	}
	return nil
}

// WouldDiscard is remove's refusal.
func WouldDiscard(paths []string) error {
	return fmt.Errorf("nothing was removed, because the worktree holds work. Land it, keep it, or set discard_changes. The files:\n%s", ListPaths(paths))
}

// NotQueued tells of work that a hook or a check refused.
func NotQueued(why string) error {
	return fmt.Errorf("your work was not queued, and is still in the worktree. Mend this and land again:\n%s", agents.Quote(why))
}

// ListPaths quotes the first paths, one a line.
func ListPaths(paths []string) string {
	const shown = 20
	text := agents.Quote(strings.Join(paths[:min(len(paths), shown)], "\n"))
	if len(paths) > shown {
		text += fmt.Sprintf("\nand %d more", len(paths)-shown)
	}
	return text
}
