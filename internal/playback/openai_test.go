package playback

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestOpenAIsRefusals(t *testing.T) {
	t.Parallel()
	const (
		user   = `{"role":"user","content":"Hi"},`
		call   = `{"type":"function_call","call_id":"c","name":"A","arguments":"{}"}`
		output = `,{"type":"function_call_output","call_id":"c","output":"ok"}`
		turn   = `{"role":"assistant","tool_calls":[{"id":"c","type":"function","function":{"name":"A","arguments":"{}"}}]}`
		result = `,{"role":"tool","tool_call_id":"c","content":"ok"}`
	)
	thought := fmt.Sprintf(`{"type":"reasoning","summary":[],"encrypted_content":%q},`, prompt{Model: "m"}.seal(""))
	for _, tt := range []struct{ path, items, want string }{
		{"responses", user + thought + call + output, "<nil>"},
		{"responses", user + call, "without tool_result"},
		{"responses", user + output[1:], "unexpected tool_use_id"},
		{"responses", user + thought + user + call + output, "required following item"},
		{"responses", user + strings.Replace(thought, `content":"`, `content":"0`, 1) + call + output, "can be verified"},
		{"responses", user + `{"id":"fc_1_r",` + call[1:] + output, "required reasoning item"},
		{"responses", user + strings.Replace(call, `"A"`, `"a.b"`, 1) + output, "invalid function name"},
		{"responses", user + `{"role":"assistant","content":[{"type":"input_text","text":"x"}]}`, "cannot hold input_text"},
		{"chat/completions", user + turn + result, "<nil>"},
		{"chat/completions", user + turn + "," + user + result[1:], "without tool_result"},
		{"chat/completions", user + turn + result + "," + turn + result, "must be unique"},
		{"chat/completions", user + strings.Replace(turn, `"{}"`, `"{"`, 1) + result, "arguments that are JSON"},
		{"chat/completions", user + `{"role":"assistant"}`, "content is required"},
	} {
		body := fmt.Sprintf(`{"model":"m","stream":true,"input":[%s],"messages":[%[1]s]}`, tt.items)
		if _, err := protocols[tt.path].read(json.NewDecoder(strings.NewReader(body))); !strings.Contains(fmt.Sprint(err), tt.want) {
			t.Errorf("%s %s: got %v, want %s", tt.path, tt.items, err, tt.want)
		}
	}
}
