package agents

import (
	"context"
	"strings"
	"testing"
)

// scriptedAgent is an ACP agent in sh. Its script runs when the first prompt has come.
func scriptedAgent(t *testing.T, script string) *contract {
	const opening = `
		update() { printf '{"method":"session/update","params":{"sessionId":"s","update":%s}}\n' "$1"; }
		say() { update '{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'"$1"'"}}'; }
		ask() {
			printf '{"id":"q","method":"session/request_permission","params":{"sessionId":"s","toolCall":%s,"options":[%s,%s,%s]}}\n' "$1" \
				'{"optionId":"always","name":"","kind":"allow_always"}' '{"optionId":"yes","name":"","kind":"allow_once"}' '{"optionId":"no","name":"","kind":"reject_once"}'
			read -r line; echo "$line" | sed 's/.*"optionId":"\([a-z]*\)".*/\1/' >>answers
		}
		answer() { echo '{"id":'"$1"',"result":{"stopReason":"'"${2:-end_turn}"'"}}'; }
		echo 'A banner, which is no JSON'
		read -r line; echo '{"id":1,"result":{"protocolVersion":1}}'
		read -r line; echo '{"id":2,"result":{"sessionId":"s"}}'
		read -r line
	`
	c := &contract{fixture: newFixture(t)}
	c.Runner = &Runner{Name: "other", Kind: "acp", Command: []string{"sh", "-c", opening + script + "\nread -r line"}}
	return c
}

func TestACPRequestsPassTheRules(t *testing.T) {
	t.Parallel()
	c := scriptedAgent(t, `
		ask '{"toolCallId":"1","kind":"execute","rawInput":{"command":"git status"}}'
		ask '{"toolCallId":"2","kind":"execute","title":"git status","rawInput":{"command":["rm","a b"]}}'
		ask '{"toolCallId":"3","kind":"execute","title":"ls"}'
		ask '{"toolCallId":"4","title":"mcp__coppice__SendMessage"}'
		ask '{"toolCallId":"5","kind":"execute","title":"mcp__coppice__SendMessage"}'
		ask '{"toolCallId":"6","kind":"edit","locations":[{"path":"a.txt"}]}'
		ask '{"toolCallId":"7","kind":"move","locations":[{"path":"a.txt"},{"path":"../outside"}]}'
		answer 3; read -r line; echo "$line" >prompt; say Done.; answer 4`)
	c.Authority = NewAuthority("acceptEdits", false)
	var asked []string
	c.Ask = func(_ context.Context, q Question) (Answer, error) {
		asked = append(asked, q.Text)
		return Answer{By: "Ann"}, nil
	}
	c.finishes("Done.")
	if got := strings.Join(strings.Fields(c.file("answers")), " "); got != "yes no no yes no yes no" {
		t.Errorf("it was answered %s", got)
	}
	contains(t, strings.Join(asked, "\n"), "rm 'a b'", "mcp__acp__execute", "mcp__acp__execute")
	contains(t, c.file("prompt"), "your last call was refused")
}

func TestACPKeepsUpWithAFlood(t *testing.T) {
	t.Parallel()
	c := scriptedAgent(t, `i=0; while [ $((i += 1)) -le 5000 ]; do say x; done
		update '{"sessionUpdate":"usage_update","used":1,"size":2,"cost":{"amount":0.25,"currency":"USD"}}'; answer 3`)
	c.finishes(strings.Repeat("x", 5000))
	if used := c.usage(); used.CostUSD != 0.25 {
		t.Errorf("it used %+v", used)
	}
}

func TestOpenCodeIsStartedAgainOnceAfterAFaultOfItsOwn(t *testing.T) {
	t.Parallel()
	const fault = `echo '{"id":3,"error":{"code":-32603,"message":"Internal error: OpenCode service failure","data":{"service":"session"}}}'`
	once := scriptedAgent(t, `if [ -e tried ]; then echo "$line" >prompt; say Done.; answer 3; else touch tried; `+fault+`; fi`)
	always := scriptedAgent(t, `echo start >>starts; `+fault)
	once.Runner.Kind, always.Runner.Kind = "opencode", "opencode"

	once.finishes("Done.")
	contains(t, once.file("prompt"), "coppice_Bash")
	always.failsWith("OpenCode service failure")
	if starts := strings.Fields(always.file("starts")); len(starts) != 2 {
		t.Errorf("it was started %d times", len(starts))
	}
}

func TestACPFailuresAreToldApart(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		`echo '{"id":3,"error":{"code":-32000,"message":"Who?"}}'`:                                              "no valid login: Who?",
		`echo '{"id":3,"error":{"code":-32603,"message":"Internal","data":{"details":"Usage limit reached"}}}'`: "has reached a usage limit",
		`echo '{"id":3,"error":{"code":-32603,"message":"Disk quota exceeded"}}'`:                               "runner other: Disk quota",
		`echo Broken >&2; exit 7`: "exit status 7\nBroken",
		`exit 0`:                  "exited without an answer",
		`answer 3 refusal`:        `stopped with the reason "refusal"`,
	} {
		scriptedAgent(t, script).failsWith(want)
	}
}
