package playback

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func start(t *testing.T, answer func(Request) Reply) *Server {
	t.Helper()
	s, err := Start(answer)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func post(t *testing.T, s *Server, apiKey, body string) (status int, text string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL()+"/v1/messages", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("X-Api-Key", apiKey)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	all, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(all)
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	const (
		opening = `{"model":"m","max_tokens":1,"stream":true,"system":"rules","tools":[{"name":"LS","input_schema":{}}],"messages":[{"role":"user","content":"brief"}`
		result  = `{"type":"tool_result","tool_use_id":"1","content":"listing"}`
		marked  = `,{"type":"text","text":"more","cache_control":{"type":"ephemeral"}}`
	)
	s := start(t, func(r Request) Reply {
		return Reply{Thinking: "hmm", Text: fmt.Sprint(r.Turn, r.Tools, r.FirstText, r.LastText)}
	})
	s.LimitContext(1000)
	_, first := post(t, s, key, opening+"]}")
	signature := regexp.MustCompile(`"signature":"\w+"`).FindString(first)
	valid := opening + `,{"role":"assistant","content":[{"type":"thinking","thinking":"hmm",` + signature +
		`},{"type":"tool_use","id":"1","name":"LS","input":{}}]},{"role":"user","content":[` + result + marked + `]}]}`
	if status, text := post(t, s, key, valid); status != http.StatusOK || !strings.Contains(text, `1 [LS]brieflisting\nmore`) {
		t.Fatalf("a valid request got %d %s", status, text)
	}
	if status, _ := post(t, s, "wrong", valid); status != http.StatusUnauthorized {
		t.Errorf("a wrong key got %d", status)
	}
	cases := []struct{ old, new, want string }{
		{"rules", "other rules", "invalid signature"},
		{`"input_schema":{}`, `"input_schema":{"type":"object"}`, "invalid signature"},
		{"brief", "other brief", "invalid signature"},
		{"hmm", "other thoughts", "invalid signature"},
		{`"m"`, `"other-model"`, "invalid signature"},
		{result + ",", "", "without tool_result"},
		{result, `{"type":"text","text":"first"},` + result, "without tool_result"},
		{result, result + "," + result, "unexpected tool_use_id"},
		{`"more"`, `" "`, "must be non-empty"},
		{result + marked, "", "must be non-empty"},
		{marked, strings.Repeat(marked, 5), "cache_control"},
		{"listing", strings.Repeat("x", 4000), "prompt is too long"},
	}
	for _, tt := range cases {
		if status, text := post(t, s, key, strings.Replace(valid, tt.old, tt.new, 1)); status != http.StatusBadRequest || !strings.Contains(text, tt.want) {
			t.Errorf("%s → %.40s: got %d %.200s, want %q", tt.old, tt.new, status, text, tt.want)
		}
	}
	if got := len(s.Refusals()); got != len(cases)+1 {
		t.Errorf("%d refusals were noted", got)
	}
}

func TestScript(t *testing.T) {
	t.Parallel()
	script, err := ParseScript([]byte(`
- when: first
  turns:
    - delay: 2s
      calls:
        - {name: A, input: {text: "a\n", number: 1, quoted: "1", list: [true, {k: v}]}}
        - {name: B, input: '{"cut'}
    - {"text": "Done."}
`))
	if err != nil {
		t.Fatal(err)
	}
	for turn, want := range []Reply{
		{Delay: 2 * time.Second, Calls: []Call{{Name: "A", Input: `{"list":[true,{"k":"v"}],"number":1,"quoted":"1","text":"a\n"}`}, {Name: "B", Input: `{"cut`}}},
		{Text: "Done."},
		{refusal: `the script for "first" has ended; it was last told ""`},
	} {
		if diff := cmp.Diff(want, script.Reply(Request{FirstText: "the first brief", Turn: turn}), cmp.AllowUnexported(Reply{})); diff != "" {
			t.Errorf("turn %d: %s", turn, diff)
		}
	}
	if script.Reply(Request{FirstText: "another"}).refusal == "" {
		t.Error("a request with no part was not refused")
	}
	if _, err := ParseScript([]byte("- turns: [{txet: a}]")); err == nil {
		t.Error("an unknown field was accepted")
	}
}
