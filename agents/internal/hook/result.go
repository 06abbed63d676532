package hook

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// Decision is what hooks say of a tool call. A greater one outranks a lesser.
type Decision int

// The decisions.
const (
	Undecided Decision = iota
	Allow
	Ask
	Deny
)

// Result is what the hooks of one event said together. The zero value means "go on".
// Where several replace the same thing, the last one written wins.
type Result struct {
	// Decision is for PreToolUse and PermissionRequest.
	Decision Decision
	// Block is for the other events that can be blocked: refuse the prompt, the task or
	// the compaction, keep the agent working, or after a call give Reason to the model.
	Block bool
	// Reason explains Decision or Block, and is never empty for Deny or Block.
	Reason string
	// UpdatedInput replaces the call's input, and must be judged afresh. Nil with Deny.
	UpdatedInput json.RawMessage
	// ToolResult answers a PreToolUse call in the tool's place. Nil with Deny.
	ToolResult *string
	// UpdatedOutput replaces the result's text after PostToolUse.
	UpdatedOutput *string
	// Description, unless empty, replaces the tool's after DescribeTool.
	Description string
	// Context is for the model.
	Context string
	// Halt ends the agent, for StopReason.
	Halt       bool
	StopReason string
	// Messages are for the user: each systemMessage, and each hook that went wrong.
	Messages []string
}

func merge(results []Result) Result {
	var all Result
	for _, r := range results {
		if r.Decision > all.Decision {
			all.Decision, all.Reason = r.Decision, ""
		}
		if r.Decision == all.Decision {
			all.Reason = join(all.Reason, r.Reason)
		}
		if r.UpdatedInput != nil {
			all.UpdatedInput = r.UpdatedInput
		}
		all.Block, all.Halt = all.Block || r.Block, all.Halt || r.Halt
		all.ToolResult = cmp.Or(r.ToolResult, all.ToolResult)
		all.UpdatedOutput = cmp.Or(r.UpdatedOutput, all.UpdatedOutput)
		all.Description = cmp.Or(r.Description, all.Description)
		all.Context, all.StopReason = join(all.Context, r.Context), join(all.StopReason, r.StopReason)
		all.Messages = slices.Concat(all.Messages, r.Messages)
	}
	if all.Decision == Deny {
		all.UpdatedInput, all.ToolResult = nil, nil
	}
	return all
}

func join(first, second string) string { return strings.TrimSpace(first + "\n" + clip(second)) }

func clip(text string) string {
	if len(text) <= maxTextBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxTextBytes], "") + "\n[… the rest was left out]"
}
