package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"coppice/agents/internal/jsonfile"
)

// answer is the JSON that a handler prints.
type answer struct {
	Continue      *bool    `json:"continue"`
	StopReason    string   `json:"stopReason"`
	SystemMessage string   `json:"systemMessage"`
	Decision      string   `json:"decision"`
	Reason        string   `json:"reason"`
	Specific      specific `json:"hookSpecificOutput"`
}

type specific struct {
	Event                    Event           `json:"hookEventName"`
	PermissionDecision       string          `json:"permissionDecision"`
	PermissionDecisionReason string          `json:"permissionDecisionReason"`
	UpdatedInput             object          `json:"updatedInput"`
	AdditionalContext        string          `json:"additionalContext"`
	UpdatedToolOutput        json.RawMessage `json:"updatedToolOutput"`
	ToolResult               json.RawMessage `json:"toolResult"`
	Description              string          `json:"description"`
	Decision                 struct {
		Behavior     string `json:"behavior"`
		UpdatedInput object `json:"updatedInput"`
		Message      string `json:"message"`
		Interrupt    bool   `json:"interrupt"`
	} `json:"decision"`
}

// To defer is to leave the call to somebody else, which here is a person.
var decisions = map[string]Decision{
	"": Undecided, "allow": Allow, "approve": Allow, "ask": Ask, "defer": Ask, "deny": Deny, "block": Deny,
}

func (h Handler) interpret(event Event, r reply) Result {
	var result Result
	stdout, stderr, err := strings.TrimSpace(r.stdout), strings.TrimSpace(r.stderr), r.err
	switch {
	case strings.HasPrefix(stdout, "{"):
		var invalid error
		result, invalid = h.decode(event, stdout)
		err = cmp.Or(err, invalid)
	case events[event].prose && h.spec.Type == "command" && err == nil && !r.blocked:
		result.Context = stdout
	}
	switch {
	case r.blocked && events[event].blocks:
		result.refuse(event, cmp.Or(stderr, result.Reason))
	case r.blocked && stderr != "":
		result.Messages = append(result.Messages, h.label()+": "+stderr)
	case err != nil:
		message := join(fmt.Sprintf("%s: %v", h.label(), err), stderr)
		result.Messages = append(result.Messages, message)
		if h.spec.OnFailure == "block" && (events[event].blocks || event == PermissionRequest) {
			result.refuse(event, message)
		}
	}
	if result.Reason == "" && (result.Block || result.Decision == Deny) {
		result.Reason = "refused by the " + h.label()
	}
	return result
}

func (r *Result) refuse(event Event, reason string) {
	r.Reason = reason
	if event == PreToolUse || event == PermissionRequest {
		r.Decision = Deny
	} else {
		r.Block = true
	}
}

// label names a handler in messages, which a model may see.
func (h Handler) label() string {
	what := h.spec.Command
	if u, err := url.Parse(h.spec.URL); err == nil && h.spec.Type == "http" {
		what = u.Host
	}
	return fmt.Sprintf("%s hook %.80q in %s", h.event, what, h.source.Name)
}

func (h Handler) decode(event Event, text string) (Result, error) {
	var a answer
	if err := jsonfile.Decode([]byte(text), &a); err != nil {
		return Result{}, fmt.Errorf("read its JSON: %w", err)
	}
	s := a.Specific
	if s.Event != "" && s.Event != event && s.Event != h.event {
		return Result{}, fmt.Errorf("its hookEventName is %q", s.Event)
	}
	r := Result{Context: s.AdditionalContext}
	if a.Continue != nil && !*a.Continue {
		r.Halt, r.StopReason = true, cmp.Or(a.StopReason, "stopped by the "+h.label())
	}
	if a.SystemMessage != "" {
		r.Messages = []string{clip(a.SystemMessage)}
	}
	var err error
	switch event {
	case PreToolUse:
		err = r.decide(cmp.Or(s.PermissionDecision, a.Decision), cmp.Or(s.PermissionDecisionReason, a.Reason), s.UpdatedInput)
		r.ToolResult = resultText(s.ToolResult)
	case PermissionRequest:
		err = r.decide(s.Decision.Behavior, s.Decision.Message, s.Decision.UpdatedInput)
		if r.Decision == Deny && s.Decision.Interrupt {
			r.Halt, r.StopReason = true, cmp.Or(r.Reason, "stopped by the "+h.label())
		}
	case PostToolUse:
		r.UpdatedOutput = resultText(s.UpdatedToolOutput)
	case DescribeTool:
		r.Description = clip(s.Description)
	case Stop, SubagentStop:
		if r.Context != "" { // the model can only read it by going on
			r.Block, r.Reason, r.Context = true, r.Context, ""
		}
	}
	if a.Decision == "block" && events[event].blocks && r.Decision != Deny {
		r.refuse(event, join(a.Reason, r.Reason))
	}
	return r, err
}

func (r *Result) decide(word, reason string, input object) error {
	decision, ok := decisions[word]
	if !ok {
		return errors.New("its decision must be allow, ask or deny")
	}
	if decision != Undecided {
		r.Decision, r.Reason = decision, reason
	}
	if input != nil {
		r.UpdatedInput = encode(input)
	}
	return nil
}

// resultText reads a tool's result: a string, or an object like tool_response.
// Anything else stays JSON.
func resultText(raw json.RawMessage) *string {
	if raw == nil || string(raw) == "null" {
		return nil
	}
	text := string(raw)
	var o object
	switch {
	case json.Unmarshal(raw, &text) == nil, json.Unmarshal(raw, &o) != nil:
	case o["stdout"] != nil:
		text = strings.TrimSpace(o.text("stdout") + "\n" + o.text("stderr"))
	case o["text"] != nil:
		text = o.text("text")
	}
	return &text
}
