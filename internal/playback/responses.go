package playback

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// item holds the fields of every kind of input item of Responses.
type item struct {
	Type, ID, Role, Name string
	Input                string
	Content, Output      content
	Summary              *content
	Encrypted            string `json:"encrypted_content"`
	CallID               string `json:"call_id"`
	Arguments            *string
	Tools                []responsesTool
}

type responsesTool struct {
	Type, Name, Description string
	Parameters              json.RawMessage
	Strict                  *bool
	// Tools are those of a namespace.
	Tools []responsesTool
}

func readResponses(body *json.Decoder) (p prompt, err error) {
	var r struct {
		Model, Instructions string
		Stream              bool
		Tools               []responsesTool
		Input               json.RawMessage
	}
	if err := body.Decode(&r); err != nil {
		return p, err
	}
	items := []item{{Role: "user"}}
	if bytes.HasPrefix(r.Input, []byte(`"`)) {
		err = json.Unmarshal(r.Input, &items[0].Content)
	} else {
		items = nil
		err = json.Unmarshal(r.Input, &items)
	}
	p = prompt{Model: r.Model, Stream: r.Stream, System: content{{Type: "text", Text: r.Instructions}}}
	err = cmp.Or(err, p.addTools(r.Tools))
	for i, it := range items {
		if err == nil && it.Type == "reasoning" && (i+1 == len(items) || items[i+1].Role == "user" || items[i+1].Type == "function_call_output") {
			err = fmt.Errorf("input[%d]: a reasoning item was provided without its required following item", i)
		}
		if itemErr := p.addItem(it); err == nil && itemErr != nil {
			err = fmt.Errorf("input[%d]: %w", i, itemErr)
		}
	}
	return p, cmp.Or(err, p.checkConverted(64))
}

func (p *prompt) addTools(tools []responsesTool) error {
	for _, t := range tools {
		if t.Type == "function" && t.Strict != nil && *t.Strict && !bytes.Contains(t.Parameters, []byte(`"additionalProperties":false`)) {
			return fmt.Errorf("invalid schema for function %q: strict needs additionalProperties to be false", t.Name)
		}
		if t.Type == "function" && t.Name == "" {
			return errors.New("tools: a function needs a name")
		}
		p.Tools = append(p.Tools, block{Type: t.Type, Name: cmp.Or(t.Name, t.Type), Description: t.Description, InputSchema: t.Parameters})
		if err := p.addTools(t.Tools); err != nil {
			return err
		}
	}
	return nil
}

func (p *prompt) addItem(it item) error {
	thought := len(p.Messages) > 0 && slices.ContainsFunc(p.Messages[len(p.Messages)-1].Content, func(b block) bool { return b.Type == "thinking" })
	if strings.HasSuffix(it.ID, afterReasoning) && !thought {
		return fmt.Errorf("item %s was provided without its required reasoning item", it.ID)
	}
	switch cmp.Or(it.Type, "message") {
	case "message":
		return p.addMessage(it)
	case "reasoning":
		if it.Summary == nil || it.Encrypted != p.seal(it.Summary.text()) {
			return errors.New("a reasoning item needs its summary, and encrypted content that can be verified")
		}
		p.add("assistant", block{Type: "thinking", Thinking: it.Summary.text()})
	case "function_call":
		if it.Arguments == nil || it.ID != "" && !strings.HasPrefix(it.ID, "fc") {
			return errors.New("a function call needs arguments, and its id must begin with fc")
		}
		p.add("assistant", block{Type: "tool_use", ID: it.CallID, Name: it.Name, Input: quote(*it.Arguments)})
	case "custom_tool_call":
		p.add("assistant", block{Type: "tool_use", ID: it.CallID, Name: it.Name, Input: quote(it.Input)})
	case "function_call_output", "custom_tool_call_output":
		p.add("user", block{Type: "tool_result", ToolUseID: it.CallID, Content: it.Output})
	default:
		if it.Tools == nil {
			return fmt.Errorf("playback knows no item of the type %q", it.Type)
		}
		return p.addTools(it.Tools)
	}
	return nil
}

func (p *prompt) addMessage(it item) error {
	for _, part := range it.Content {
		if part.Type != "text" && strings.HasPrefix(part.Type, "input_") == (it.Role == "assistant") {
			return fmt.Errorf("a message of the role %s cannot hold %s", it.Role, part.Type)
		}
	}
	switch it.Role {
	case "system", "developer":
		p.System = append(p.System, it.Content...)
	case "user", "assistant":
		p.add(it.Role, it.Content...)
	default:
		return fmt.Errorf("invalid role %q", it.Role)
	}
	return nil
}

// afterReasoning ends the id of an item that may be sent back only with the reasoning before it.
const afterReasoning = "_r"

// seal binds reasoning to the model.
func (p prompt) seal(thinking string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q%q", p.Model, thinking)))
}

func (s stream) playResponse(ctx context.Context, p prompt, reply Reply) {
	head := fmt.Sprintf(`"id":"resp_%s","object":"response","model":%s`, rand.Text(), quote(p.Model))
	s.send("response.created", `,"response":{`+head+`,"status":"in_progress","output":[]}`)
	s.ping(ctx, reply.PingFor, ": ping")
	u := reply.Usage
	tail := fmt.Sprintf(`"output":[%s],"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},`+
		`"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}`,
		strings.Join(s.playItems(p, reply), ","), u.allInput(), u.CacheReadTokens, u.CacheWriteTokens, u.OutputTokens, u.allInput()+u.OutputTokens)
	end := func(status, fields string) {
		s.send("response."+status, fmt.Sprintf(`,"response":{%s,"status":%q,%s}`, head, status, fields))
	}
	switch {
	case reply.Stall:
		<-ctx.Done()
	case reply.StreamError != "":
		end("failed", `"error":`+reply.openAIStreamError())
	case reply.EarlyEnd:
	case reply.isCutOff():
		end("incomplete", `"incomplete_details":{"reason":"max_output_tokens"},`+tail)
	case reply.Stop == "refusal":
		end("incomplete", `"incomplete_details":{"reason":"content_filter"},`+tail)
	default:
		end("completed", tail)
	}
}

// playItems streams the output items, and returns them.
func (s stream) playItems(p prompt, reply Reply) (items []string) {
	suffix := ""
	play := func(idPrefix, common, empty, full, deltaEvent, text string) {
		id, index := idPrefix+rand.Text()+suffix, len(items)
		s.send("response.output_item.added", fmt.Sprintf(`,"output_index":%d,"item":{"id":%q,%s,%s}`, index, id, common, empty))
		for _, piece := range pieces(text) {
			s.send(deltaEvent, fmt.Sprintf(`,"item_id":%q,"output_index":%d,"content_index":0,"summary_index":0,"delta":%s`, id, index, piece))
		}
		items = append(items, fmt.Sprintf(`{"id":%q,%s,%s}`, id, common, full))
		s.send("response.output_item.done", fmt.Sprintf(`,"output_index":%d,"item":%s`, index, items[index]))
	}
	if reply.Thinking != "" {
		play("rs_", `"type":"reasoning"`, `"summary":[]`,
			fmt.Sprintf(`"summary":[{"type":"summary_text","text":%s}],"encrypted_content":%q`, quote(reply.Thinking), p.seal(reply.Thinking)),
			"response.reasoning_summary_text.delta", reply.Thinking)
		suffix = afterReasoning
	}
	if reply.Found != nil {
		play("ws_", `"type":"web_search_call"`, `"status":"in_progress"`,
			`"status":"completed","action":{"type":"search","sources":`+reply.pages(`"type":"url"`)+"}", "", "")
	}
	if reply.Text != "" {
		play("msg_", `"type":"message","role":"assistant"`, `"status":"in_progress","content":[]`,
			fmt.Sprintf(`"status":"completed","content":[{"type":"output_text","text":%s,"annotations":%s}]`, quote(reply.Text), reply.pages(`"type":"url_citation"`)),
			"response.output_text.delta", reply.Text)
	}
	for _, call := range reply.Calls {
		if call.Custom {
			play("ctc_", fmt.Sprintf(`"type":"custom_tool_call","call_id":%s,"name":%s`, quote(call.id("call_")), quote(call.Name)),
				`"input":""`, fmt.Sprintf(`"input":%s`, quote(string(call.Input))), "response.custom_tool_call_input.delta", string(call.Input))
			continue
		}
		common := fmt.Sprintf(`"type":"function_call","call_id":%s,"name":%s`, quote(call.id("call_")), quote(call.Name))
		if call.Namespace != "" {
			common += fmt.Sprintf(`,"namespace":%s`, quote(call.Namespace))
		}
		arguments := cmp.Or(string(call.Input), "{}")
		play("fc_", common, `"status":"in_progress","arguments":""`, fmt.Sprintf(`"status":"completed","arguments":%s`, quote(arguments)),
			"response.function_call_arguments.delta", arguments)
	}
	return items
}
