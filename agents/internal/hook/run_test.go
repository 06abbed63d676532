package hook

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"coppice/internal/proc"
)

func newHost(t *testing.T) Host {
	dir := t.TempDir()
	group := proc.NewGroup(dir)
	t.Cleanup(func() {
		if err := group.Kill(); err != nil {
			t.Error(err)
		}
	})
	return Host{Launcher: group, Dir: dir, Env: []string{"PATH=" + os.Getenv("PATH")}}
}

func prints(text string) string { return command("echo '" + text + "'") }

func says(fields string) string { return prints(`{"hookSpecificOutput":{` + fields + `}}`) }

func TestAnswers(t *testing.T) {
	t.Parallel()
	allow, ask := says(`"permissionDecision":"allow","permissionDecisionReason":"fine"`), says(`"permissionDecision":"ask","permissionDecisionReason":"look"`)
	exit2, rewrite := command("echo no >&2; exit 2"), says(`"updatedInput":{"a":1},"toolResult":"mine"`)
	const failed = `PreToolUse hook "exit 1" in f: exit status 1`
	for name, c := range map[string]struct {
		event    Event
		handlers []string
		want     Result
	}{
		"plain output":       {PreToolUse, []string{prints("hello")}, Result{}},
		"plain context":      {SessionStart, []string{prints("a"), prints("b"), prints("a")}, Result{Context: "a\nb"}},
		"ask beats allow":    {PreToolUse, []string{ask, allow}, Result{Decision: Ask, Reason: "look"}},
		"deny beats all":     {PreToolUse, []string{allow, exit2, ask, rewrite}, Result{Decision: Deny, Reason: "no"}},
		"JSON cannot undo 2": {PreToolUse, []string{command(`echo '{"decision":"approve"}'; echo no >&2; exit 2`)}, Result{Decision: Deny, Reason: "no"}},
		"silent refusal":     {Stop, []string{command("exit 2")}, Result{Block: true, Reason: `refused by the Stop hook "exit 2" in f`}},
		"old block":          {PreToolUse, []string{prints(`{"decision":"block","reason":"old"}`)}, Result{Decision: Deny, Reason: "old"}},
		"rewrite":            {PreToolUse, []string{rewrite}, Result{UpdatedInput: json.RawMessage(`{"a":1}`), ToolResult: new("mine")}},
		"failure proceeds":   {PreToolUse, []string{command("exit 1")}, Result{Messages: []string{failed}}},
		"failure blocks":     {PreToolUse, []string{command("exit 1", `"onFailure":"block"`)}, Result{Decision: Deny, Reason: failed, Messages: []string{failed}}},
		"2 is ignored":       {PermissionRequest, []string{command("exit 2")}, Result{}},
		"interrupt":          {PermissionRequest, []string{says(`"decision":{"behavior":"deny","message":"m","interrupt":true}`)}, Result{Decision: Deny, Reason: "m", Halt: true, StopReason: "m"}},
		"feedback":           {PostToolUse, []string{exit2, says(`"additionalContext":"c","updatedToolOutput":{"stdout":"new"}`)}, Result{Block: true, Reason: "no", Context: "c", UpdatedOutput: new("new")}},
		"emptied output":     {PostToolUse, []string{says(`"updatedToolOutput":""`)}, Result{UpdatedOutput: new("")}},
		"keep working":       {Stop, []string{says(`"additionalContext":"more"`)}, Result{Block: true, Reason: "more"}},
		"halt":               {Stop, []string{prints(`{"continue":false,"stopReason":"r","systemMessage":"m"}`)}, Result{Halt: true, StopReason: "r", Messages: []string{"m"}}},
		"cannot be blocked":  {RunEnded, []string{prints(`{"decision":"block"}`)}, Result{}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := parse(t, config(c.event, "", c.handlers...), Source{Name: "f"}).Run(t.Context(), newHost(t), Input{Event: c.event})
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestFailuresAreReported(t *testing.T) {
	t.Parallel()
	for handler, want := range map[string]string{
		command("sleep 600", `"timeout":0.05`):                        "timed out after 50ms",
		command("no-such-program", `"args":[]`):                       "not found",
		prints(`{"broken`):                                            "read its JSON",
		says(`"permissionDecision":"yes"`):                            "allow, ask or deny",
		says(`"hookEventName":"Stop","permissionDecision":"allow"`):   "hookEventName",
		command("head -c 3000000 /dev/zero | tr '\\0' x >&2; exit 3"): "exit status 3",
	} {
		got := parse(t, config(PreToolUse, "", handler), Source{}).Run(t.Context(), newHost(t), Input{Event: PreToolUse})
		if text := strings.Join(got.Messages, ""); got.Decision != Undecided || !strings.Contains(text, want) || len(text) > 2*maxTextBytes {
			t.Errorf("%s: decision %d, messages %.200q", handler, got.Decision, text)
		}
	}
}

func TestInput(t *testing.T) {
	t.Parallel()
	host := newHost(t)
	set := parse(t, config(PostToolUse, "Write", command(`cat >in; echo "$CLAUDE_PROJECT_DIR $CLAUDE_PLUGIN_ROOT" >>in`)), Source{Root: "/r", PluginRoot: "/p"})
	set.Run(t.Context(), host, Input{
		Event: PostToolUse, SessionID: "run", AgentID: "a", AgentType: "Plan", PermissionMode: "default", Cwd: "/w",
		Call: Call{ID: "1", Tool: "Write", Input: json.RawMessage(`{"file_path":"x/../f","content":"a && b"}`), Output: "ok", Duration: time.Second},
	})
	got, _ := os.ReadFile(filepath.Join(host.Dir, "in"))
	want := `{"agent_id":"a","agent_type":"Plan","cwd":"/w","duration_ms":1000,"hook_event_name":"PostToolUse","permission_mode":"default",` +
		`"session_id":"run","tool_input":{"content":"a && b","file_path":"/w/f"},"tool_name":"Write",` +
		`"tool_response":{"content":"a && b","filePath":"/w/f","text":"ok"},"tool_use_id":"1","transcript_path":""}` + "\n/r /p\n"
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Error(diff)
	}
}

// Each end of a named pipe waits for the other, so neither handler ends unless they overlap.
func TestHandlersOverlap(t *testing.T) {
	t.Parallel()
	for _, async := range []string{`"async":false`, `"async":true`} {
		host := newHost(t)
		const pipe = "mkfifo p 2>/dev/null; "
		writer := parse(t, config(SessionStart, "", command(pipe+"echo met >p", async)), Source{})
		set := parse(t, config(SessionStart, "", command(pipe+"cat p")), Source{})
		if writer[0].spec.Async {
			writer.Run(t.Context(), host, Input{Event: SessionStart})
		} else {
			set = append(set, writer...)
		}
		if got := set.Run(t.Context(), host, Input{Event: SessionStart}); got.Context != "met" {
			t.Errorf("%s: %+v", async, got)
		}
	}
}

// Not parallel: a file cannot be executed while another test's fork holds it open for writing.
func TestScriptsComeFromTheCheckout(t *testing.T) {
	root, host := filepath.Join(t.TempDir(), "my repo"), newHost(t)
	write(t, root, "h/x.sh", "echo trusted")
	write(t, host.Dir, "h/x.sh", "echo edited")
	for handler, want := range map[string]string{
		command("./h/x.sh"):                         "trusted",
		command(`true && sh -e "h/x.sh" | cat`):     "trusted",
		command(`echo $(env A=b /bin/sh 'h/x.sh')`): "trusted",
		command(". h/x.sh"):                         "trusted",
		command("sh", `"args":["h/x.sh"]`):          "trusted",
		command("cat h/x.sh"):                       "echo edited",
		command("echo", `"args":["$HOME; 'a' b"]`):  "$HOME; 'a' b",
	} {
		if got := parse(t, config(SessionStart, "", handler), Source{Root: root}).Run(t.Context(), host, Input{Event: SessionStart}); got.Context != want {
			t.Errorf("%s: %+v", handler, got)
		}
	}
}

func TestHTTP(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in object
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, &in)
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/", http.StatusTemporaryRedirect)
			return
		case "/broken":
			w.WriteHeader(http.StatusInternalServerError)
		case "/slow":
			<-r.Context().Done()
		}
		fmt.Fprintf(w, `{"decision":"block","reason":"%s %s"}`, in.text("tool_name"), r.Header.Get("X-Token"))
	}))
	defer server.Close()
	for path, want := range map[string]string{"/": "Bash a-", "/moved": "status 307", "/broken": "status 500", "/slow": "timed out"} {
		timeout := map[bool]string{true: "0.05", false: "60"}[path == "/slow"]
		handler := `{"type":"http","url":"` + server.URL + path + `","headers":{"X-Token":"${A}-$B"},"allowedEnvVars":["A"],"timeout":` + timeout + `}`
		got := parse(t, config(PreToolUse, "", handler), Source{}).Run(t.Context(), Host{Env: []string{"A=a", "B=b"}}, Input{Event: PreToolUse, Call: Call{Tool: "Bash"}})
		if path == "/" && (got.Decision != Deny || got.Reason != want) ||
			path != "/" && (got.Decision != Undecided || !strings.Contains(strings.Join(got.Messages, ""), want)) {
			t.Errorf("%s: %+v", path, got)
		}
	}
}

func TestExampleMod(t *testing.T) {
	t.Parallel()
	dir, _ := filepath.Abs("../../../examples/mod")
	raw, err := os.ReadFile(filepath.Join(dir, "hooks", "hooks.json"))
	if err != nil {
		t.Fatal(err)
	}
	set, host := parse(t, string(raw), Source{PluginRoot: dir, Tools: builtIn}), newHost(t)
	run := func(event Event, tool, covering string) Result {
		host.If = func(rule string) bool { return rule == covering }
		return set.Run(t.Context(), host, Input{Event: event, Call: Call{Tool: tool}, Fields: map[string]string{"tool_name": tool}})
	}
	if got := run(PreToolUse, "Bash", ""); !cmp.Equal(got, Result{}) {
		t.Errorf("another command: %+v", got)
	}
	if got := run(PreToolUse, "Bash", "Bash(git tag *)"); got.Decision != Deny || !strings.Contains(got.Reason, "release job") {
		t.Errorf("refuse: %+v", got)
	}
	if got := run(PreToolUse, "Bash", "Bash(man *)"); got.ToolResult == nil || !strings.Contains(*got.ToolResult, "--help") {
		t.Errorf("answer: %+v", got)
	}
	if got := run(DescribeTool, "Write", ""); !strings.Contains(got.Description, "lower case") {
		t.Errorf("describe: %+v", got)
	}
	if got := run(PermissionRequest, "mcp__plugin_mod_history__recent_commits", ""); got.Decision != Allow {
		t.Errorf("approve: %+v", got)
	}
}
