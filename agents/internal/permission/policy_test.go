package permission

import (
	"encoding/json"
	"strings"
	"testing"

	"coppice/agents/internal/rule"
)

func read(path string) Request { return Request{Tool: "Read", Effect: ReadsFiles, Argument: path} }
func write(path string) Request {
	return Request{Tool: "Write", Effect: WritesFiles, Argument: path}
}
func mcp(name string) Request    { return Request{Tool: "mcp__" + name, Effect: External} }
func spawn(kind string) Request  { return Request{Tool: "Agent", Argument: kind} }
func outside(cmd string) Request { return with(bash(cmd), "dangerouslyDisableSandbox", "true") }

func with(r Request, name, value string) Request {
	r.Input = map[string]json.RawMessage{name: json.RawMessage(value)}
	return r
}

func TestModes(t *testing.T) {
	base, _ := newPolicy(t)
	columns := []struct {
		Authority
		confined bool
	}{
		{Authority{Mode: Default}, true},
		{Authority{Mode: AcceptEdits}, true},
		{Authority{Mode: AcceptEdits}, false},
		{Authority{Mode: Bypass}, false},
		{Authority{Mode: AcceptEdits, Planning: true}, true},
		{Authority{Mode: Bypass, Planning: true}, false},
		{Authority{Mode: Bypass, ReadOnly: true}, false},
	}
	for _, tt := range []struct {
		Request
		want string
	}{
		{read("a.txt"), "allow allow allow allow allow allow allow"},
		{read("../outside"), "ask allow allow allow allow allow allow"},
		{read("out-link"), "ask allow allow allow allow allow allow"},
		{read("../home/.ssh/key"), "deny deny deny allow deny allow allow"},
		{read("/proc/self/environ"), "deny deny deny allow deny allow allow"},
		{write("new/file"), "ask allow allow allow deny deny deny"},
		{write("../outside"), "deny deny deny deny deny deny deny"},
		{write("out-link"), "deny deny deny deny deny deny deny"},
		{write("nested/.GIT/config"), "deny deny deny deny deny deny deny"},
		{bash("git status"), "allow allow allow allow allow allow allow"},
		{bash("cat ../outside"), "ask allow allow allow allow allow allow"},
		{bash("cat ~/.ssh/key"), "ask allow ask allow allow allow allow"},
		{bash("grep -r x ~"), "ask allow ask allow allow allow allow"},
		{bash("make"), "ask allow ask allow deny deny deny"},
		{bash("git commit -m x"), "ask allow ask allow deny deny deny"},
		{bash("echo x > new"), "ask allow ask allow deny deny deny"},
		{outside("ls"), "ask ask allow allow deny allow allow"},
		{outside("make"), "ask ask ask allow deny deny deny"},
		{mcp("db__query"), "ask ask ask allow deny deny allow"},
		{spawn("Explore"), "allow allow allow allow allow allow allow"},
		{Request{Tool: "CronCreate", Effect: Changes}, "allow allow allow allow deny deny deny"},
		{Request{Tool: "Monitor", Command: "make"}, "ask allow ask allow deny deny deny"},
	} {
		var got []string
		for _, column := range columns {
			p := base
			p.Authority, p.Confined = column.Authority, column.confined
			got = append(got, p.Decide(tt.Request).Decision)
		}
		if strings.Join(got, " ") != tt.want {
			t.Errorf("%s %s%s: got %s, want %s", tt.Tool, tt.Argument, tt.Command, got, tt.want)
		}
	}
}

func TestRules(t *testing.T) {
	p, _ := newPolicy(t)
	p.Confined, p.Places.Checkout = true, "/checkout"
	for _, tt := range []struct {
		rules string
		Request
		want string
	}{
		{"allow Bash(make test); ask Bash(make *); deny Bash(ma*)", bash("make test"), rule.Deny},
		{"allow Bash(make test); ask Bash(make *)", bash("make test"), rule.Ask},
		{"always Bash(make test); ask Bash(make *)", bash("make test"), rule.Allow},
		{"always Bash(make test); deny Bash(make *)", bash("make test"), rule.Deny},
		{"always Bash(make); ask Bash(cat *)", bash("make; cat a.txt"), rule.Ask},
		{"always Bash(make); ask Bash(make)", bash("make | cat"), rule.Allow},
		{"allow Read(../beside/**)", outside("cat ../beside/notes"), rule.Ask},
		{"ask Bash(ls *)", bash("ls"), rule.Ask},
		{"allow Bash(git -C * commit *)", bash("git -C src commit -m x"), rule.Allow},
		{"deny Bash(cat ~/notes)", bash("ls; cat ~/notes"), rule.Deny},
		{"deny Bash(run_in_background:true)", with(bash("ls"), "run_in_background", "true"), rule.Deny},
		{"deny Bash(run_in_background:true)", bash("ls"), rule.Allow},
		{"deny Bash(make *)", Request{Tool: "Monitor", Command: "make watch"}, rule.Deny},

		{"allow Bash", outside("docker ps"), rule.Ask},
		{"allow Bash(docker *)", outside("docker ps"), rule.Ask},
		{"allow Unsandboxed(docker *)", outside("docker ps | head"), rule.Allow},
		{"allow Unsandboxed(docker *)", outside("docker ps; make"), rule.Ask},
		{"allow Unsandboxed(docker *)", outside("docker ps; cat ~/.ssh/key"), rule.Ask},
		{"allow Unsandboxed(docker *); allow Edit", outside("docker ps > x"), rule.Ask},
		{"allow Unsandboxed(docker *); deny Bash(docker rm *)", outside("docker rm x"), rule.Deny},
		{"allow Unsandboxed(git commit *)", outside("git ci"), rule.Ask},
		{"deny Unsandboxed", outside("ls"), rule.Deny},
		{"deny Unsandboxed", bash("ls"), rule.Allow},

		{"deny Read(.env)", read("src/.env"), rule.Deny},
		{"deny Read(.env)", read("env-link"), rule.Deny},
		{"deny Read(.env)", write(".env"), rule.Deny},
		{"deny Read(/a.txt)", read("/checkout/a.txt"), rule.Deny},
		{"deny Read(//checkout/a.txt)", read("a.txt"), rule.Deny},
		{"deny Edit(a.txt)", read("a.txt"), rule.Allow},
		{"deny Edit(src/**)", write("vendor/src/x"), rule.Deny},
		{"allow Edit(src/**)", write("src/x"), rule.Allow},
		{"allow Edit(src/**)", write("vendor/src/x"), rule.Ask},
		{"allow Edit(src/**)", write("src/../x"), rule.Ask},
		{"allow Edit(//**)", write("../outside"), rule.Deny},
		{"allow Write(src/**)", write("src/x"), rule.Ask},
		{"allow Write", write("src/x"), rule.Allow},
		{"allow Read(~/notes)", read("../home/notes"), rule.Allow},
		{"allow Edit(~/notes)", read("../home/notes"), rule.Allow},
		{"allow Read(~/**)", read("../home/.ssh/key"), rule.Deny},
		{"allow Read(out-link)", read("out-link"), rule.Ask},
		{"ask Read(*.txt)", read("a.txt"), rule.Ask},

		{"allow mcp__db", mcp("db__query"), rule.Allow},
		{"allow mcp__db__*", mcp("db__query"), rule.Allow},
		{"allow mcp__db", mcp("dbx__query"), rule.Ask},
		{"allow mcp__db__query", mcp("db__drop"), rule.Ask},
		{"allow mcp__*; allow *; allow query", mcp("db__query"), rule.Ask},
		{"allow mcp__db; deny mcp__*__drop", mcp("db__drop"), rule.Deny},
		{"allow mcp__db; deny mcp__db__query(table:user*)", with(mcp("db__query"), "table", `"users"`), rule.Deny},

		{"deny Task(explore)", spawn("Explore"), rule.Deny},
		{"deny Agent(Explore)", spawn("Plan"), rule.Allow},
		{"deny Agent(general-purpose)", spawn(""), rule.Deny},
		{"ask Agent(model:opus)", with(spawn("Plan"), "model", `"opus"`), rule.Ask},
		{"deny Skill(deploy)", Request{Tool: "Skill", Argument: "deploy now"}, rule.Deny},
	} {
		p.Rules = parseRules(t, strings.Split(tt.rules, "; ")...)
		if v := p.Decide(tt.Request); v.Decision != tt.want {
			t.Errorf("%s: %s %s%s: got %+v, want %s", tt.rules, tt.Tool, tt.Argument, tt.Command, v, tt.want)
		}
	}
}

func TestACallMustBeOnEveryAncestorsList(t *testing.T) {
	p, _ := newPolicy(t)
	p.Authority = Authority{
		Mode: Bypass, Without: []string{"Bash(git push *)"},
		Tools: [][]string{{"Read", "Bash(git *)", "Agent(Explore, Plan)", "mcp__db"}, {"Write", "Bash", "Agent", "mcp__db__query"}},
	}
	for want, requests := range map[string][]Request{
		rule.Allow: {bash("git add . && ls"), spawn("Plan"), mcp("db__query")},
		rule.Deny:  {read("a.txt"), write("a.txt"), bash("git add . && make"), bash("git log > x"), bash("git push"), spawn(""), mcp("db__drop")},
	} {
		for _, r := range requests {
			if v := p.Decide(r); v.Decision != want {
				t.Errorf("%s %s%s: got %+v, want %s", r.Tool, r.Argument, r.Command, v, want)
			}
		}
	}
}

func TestStricter(t *testing.T) {
	for _, tt := range [][3]string{
		{"bypass", "acceptEdits", AcceptEdits}, {"default", "bypassPermissions", Default},
		{"dontAsk", "default", DontAsk}, {"bypass", "misspelt", Default}, {"bypass", "bypass", Bypass},
	} {
		if got := Stricter(tt[0], tt[1]); got != tt[2] {
			t.Errorf("%s and %s: got %s, want %s", tt[0], tt[1], got, tt[2])
		}
	}
}

func TestAQuestionNamesThePartThatNoRuleCovers(t *testing.T) {
	p, _ := newPolicy(t)
	p.Rules = parseRules(t, "allow Bash(make *)")
	if v := p.Decide(bash("make && touch x")); !strings.Contains(v.Why, "`touch x`") {
		t.Errorf("got %+v", v)
	}
}

func TestScreenHidesFilesFromASearch(t *testing.T) {
	p, repo := newPolicy(t)
	p.Rules = parseRules(t, "deny Read(.env)", "ask Read(secrets/**)")
	hides := p.Screen(Request{Tool: "Grep", Effect: ReadsFiles})
	for _, tt := range []struct {
		named, target string
		want          bool
	}{{"a.txt", "a.txt", false}, {"env-link", ".env", true}, {"secrets/key", "secrets/key", true}} {
		if got := hides(repo.Dir+"/"+tt.named, repo.Dir+"/"+tt.target); got != tt.want {
			t.Errorf("%s: hidden is %v", tt.named, got)
		}
	}
}
