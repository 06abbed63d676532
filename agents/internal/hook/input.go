package hook

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"time"
)

// Input is what hooks are told.
type Input struct {
	Event                                              Event
	SessionID, AgentID, AgentType, PermissionMode, Cwd string
	// Call is set for the events of a tool call.
	Call Call
	// StopHookActive says that the agent is still working because of a Stop hook.
	StopHookActive bool
	// Fields are the event's own, by their JSON names.
	Fields map[string]string
}

// Call is one use of a tool.
type Call struct {
	ID, Tool string
	Input    json.RawMessage
	// Suggest is the allow rule that would cover the call, for PermissionRequest.
	Suggest string
	// Output is the result's text for PostToolUse, and the error's for PostToolUseFailure.
	Output   string
	Duration time.Duration
}

// object is a JSON object under construction.
type object map[string]json.RawMessage

// encode is for values that always have an encoding.
func encode[T any](value T) json.RawMessage {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // scripts grep their input for && and >
	_ = encoder.Encode(value)
	return json.RawMessage(strings.TrimSpace(text.String()))
}

func (o object) text(key string) string {
	var text string
	_ = json.Unmarshal(o[key], &text) // whatever is not a string counts as absent
	return text
}

func (in Input) subject() string {
	switch t := events[in.Event]; {
	case t.call:
		return in.Call.Tool
	case t.subject == "agent_type":
		return in.AgentType
	default:
		return in.Fields[t.subject]
	}
}

func (in Input) payload() []byte {
	o := object{
		"hook_event_name": encode(in.Event), "session_id": encode(in.SessionID),
		"cwd": encode(in.Cwd), "transcript_path": encode(""),
	}
	for key, value := range map[string]string{"agent_id": in.AgentID, "agent_type": in.AgentType, "permission_mode": in.PermissionMode} {
		if value != "" {
			o[key] = encode(value)
		}
	}
	for key, value := range in.Fields {
		o[key] = encode(value)
	}
	if events[in.Event].call {
		in.addCall(o)
	}
	if in.Event == Stop || in.Event == SubagentStop {
		o["stop_hook_active"] = encode(in.StopHookActive)
	}
	return append(encode(o), '\n')
}

func (in Input) addCall(o object) {
	call := in.Call
	var input object
	if json.Unmarshal(call.Input, &input) != nil || input == nil {
		input = object{}
	}
	// What a path means to an MCP server is not known here.
	if path := input.text("file_path"); path != "" && !strings.HasPrefix(call.Tool, "mcp__") {
		if !filepath.IsAbs(path) {
			path = filepath.Join(in.Cwd, path)
		}
		input["file_path"] = encode(filepath.Clean(path))
	}
	o[toolField], o["tool_use_id"], o["tool_input"] = encode(call.Tool), encode(call.ID), encode(input)
	switch in.Event {
	case PermissionRequest:
		o["permission_suggestions"] = suggestions(call.Suggest)
	case PostToolUse:
		o["tool_response"], o["duration_ms"] = encode(response(call, input)), encode(call.Duration.Milliseconds())
	case PostToolUseFailure:
		o["error"], o["is_interrupt"] = encode(call.Output), encode(false)
	}
}

func suggestions(rule string) json.RawMessage {
	if rule == "" {
		return encode([]object{})
	}
	tool, content, narrowed := strings.Cut(rule, "(")
	parts := object{"toolName": encode(tool)}
	if narrowed {
		parts["ruleContent"] = encode(strings.TrimSuffix(content, ")"))
	}
	return encode([]object{{
		"type": encode("addRules"), "behavior": encode("allow"), "destination": encode("session"), "rules": encode([]object{parts}),
	}})
}

// response holds the result's text, and the fields that scripts expect of the tool.
func response(call Call, input object) object {
	o := object{"text": encode(call.Output)}
	switch call.Tool {
	case "Bash":
		o["stdout"], o["stderr"], o["interrupted"] = o["text"], encode(""), encode(false)
	case "Edit":
		o["filePath"], o["oldString"], o["newString"] = input["file_path"], input["old_string"], input["new_string"]
		o["replaceAll"] = encode(string(input["replace_all"]) == "true")
	case "Write":
		o["filePath"], o["content"] = input["file_path"], input["content"]
	case "MultiEdit":
		o["filePath"] = input["file_path"]
	}
	return o
}
