// Package hook runs users' hooks, with Claude Code's input, exit codes and JSON.
//
// Parse each source, append the sets, and call Set.Run at each event. Run only
// reports what the hooks said: acting on it, and holding it against deny rules,
// is the caller's.
package hook

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"coppice/internal/suggest"
)

// Event is a moment at which hooks run.
type Event string

// The events, each with what it expects in Input.Fields. Those from PreToolUse
// to PostToolUseFailure expect Input.Call.
const (
	PreToolUse         Event = "PreToolUse"
	PermissionRequest  Event = "PermissionRequest"
	PostToolUse        Event = "PostToolUse"
	PostToolUseFailure Event = "PostToolUseFailure"
	DescribeTool       Event = "DescribeTool"     // tool_name, description
	UserPromptSubmit   Event = "UserPromptSubmit" // prompt
	SessionStart       Event = "SessionStart"     // source (startup, resume or compact), model
	SessionEnd         Event = "SessionEnd"       // reason
	Stop               Event = "Stop"             // last_assistant_message
	SubagentStart      Event = "SubagentStart"
	SubagentStop       Event = "SubagentStop"  // last_assistant_message
	PreCompact         Event = "PreCompact"    // trigger (auto)
	TaskCreated        Event = "TaskCreated"   // task_id, task_subject, task_description
	TaskCompleted      Event = "TaskCompleted" // task_id, task_subject, task_description
	Notification       Event = "Notification"  // message, notification_type
	ChangeLanded       Event = "ChangeLanded"
	ChangeFailed       Event = "ChangeFailed" // reason
	RunEnded           Event = "RunEnded"
)

// MaxStopBlocks is how many times in a row hooks may keep an agent from stopping.
const MaxStopBlocks = 8

const (
	toolField      = "tool_name"
	defaultTimeout = 600 * time.Second
)

type traits struct {
	subject string   // the input field that matchers test; without one they are ignored
	values  []string // all that the subject can be, if known
	call    bool     // concerns one tool call
	blocks  bool     // heeds exit code 2 and "decision": "block"
	prose   bool     // plain output is context for the model
	timeout time.Duration
}

var events = map[Event]traits{
	PreToolUse:         {subject: toolField, call: true, blocks: true},
	PermissionRequest:  {subject: toolField, call: true},
	PostToolUse:        {subject: toolField, call: true, blocks: true},
	PostToolUseFailure: {subject: toolField, call: true, blocks: true},
	DescribeTool:       {subject: toolField, timeout: 30 * time.Second},
	UserPromptSubmit:   {blocks: true, prose: true, timeout: 30 * time.Second},
	SessionStart:       {subject: "source", values: []string{"startup", "resume", "compact"}, prose: true},
	SessionEnd:         {subject: "reason", timeout: 1500 * time.Millisecond},
	Stop:               {blocks: true},
	SubagentStart:      {subject: "agent_type"},
	SubagentStop:       {subject: "agent_type", blocks: true},
	PreCompact:         {subject: "trigger", values: []string{"auto"}, blocks: true},
	TaskCreated:        {blocks: true},
	TaskCompleted:      {blocks: true},
	Notification:       {subject: "notification_type"},
	ChangeLanded:       {},
	ChangeFailed:       {subject: "reason"},
	RunEnded:           {},
}

// foreignEvents are Claude Code's, and never happen here.
var foreignEvents = []Event{
	"WorktreeCreate", "WorktreeRemove", "PostToolBatch", "UserPromptExpansion", "StopFailure", "Interrupt",
	"PostCompact", "PreModelSwitch", "PostModelSwitch", "PermissionDenied", "Setup", "TeammateIdle",
	"Elicitation", "ElicitationResult", "ConfigChange", "InstructionsLoaded", "CwdChanged", "FileChanged",
	"DirectoryAdded", "MessageDisplay", "PreSkillShellCommand",
}

func (e Event) check() error {
	if _, ok := events[e]; ok {
		return nil
	}
	if slices.Contains(foreignEvents, e) {
		return fmt.Errorf("the event %s does not happen in Coppice", e)
	}
	var known []string
	for _, event := range slices.Sorted(maps.Keys(events)) {
		known = append(known, string(event))
	}
	return fmt.Errorf("unknown event %q%s", e, hint(string(e), known))
}

func hint(word string, known []string) string {
	if near := suggest.Nearest(word, known); near != "" {
		return fmt.Sprintf(" (did you mean %s?)", near)
	}
	return ""
}
