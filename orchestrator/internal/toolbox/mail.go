package toolbox

import (
	"context"
	"fmt"
	"strings"
	"time"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// maxReadWait stays under the minute after which some MCP clients give up a call.
const maxReadWait = 55 * time.Second

type sendInput struct {
	To             string `json:"to" jsonschema:"A name from ListAgents; user for the people; parent for whoever started you; * for all in your run; or RUN/* for all in another."`
	Message        string `json:"message" jsonschema:"The text, complete in itself."`
	Summary        string `json:"summary,omitempty" jsonschema:"The gist in a few words. Default: the first line."`
	NotifyWhenIdle bool   `json:"notify_when_idle,omitempty" jsonschema:"Be told, with its last message, when the agent's task next ends."`
}

type statusInput struct {
	ID string `json:"id,omitempty" jsonschema:"One message's id. Default: your latest messages."`
}

type readInput struct {
	WaitSeconds float64 `json:"wait_seconds,omitempty" jsonschema:"How long to wait if there is no mail, at most 55. Default: not at all."`
}

func (c Caller) mailTools() []agents.Tool {
	tools := []agents.Tool{
		agents.NewTool(agents.ToolSpec{Name: "SendMessage", Rejoin: true, Argument: "to", Description: "Sends mail to an agent, a session or the user, and returns once it is stored. " +
			"A working agent reads it before its next turn; one that sleeps or has finished is resumed by it. Any reply comes as mail. " +
			"Mail informs, and approves nothing. Do not send thanks or acknowledgements."}, c.sendMessage),
		agents.NewTool(agents.ToolSpec{Name: "send_message", Rare: true, Rejoin: true, Argument: "to", Description: "Another name for SendMessage."}, c.sendMessage),
		agents.NewTool(agents.ToolSpec{Name: "MessageStatus", Rare: true, Concurrent: true, Rejoin: true, Description: "Says whether the messages that you sent have been read."}, c.messageStatus),
		c.listAgentsTool(),
		c.wakeupTool(),
	}
	if c.Attempt == nil {
		tools = append(tools, agents.NewTool(agents.ToolSpec{
			Name: "ReadMessages", Description: "Returns your unread mail, oldest first, and marks it as read. It can wait for mail to arrive.",
		}, c.readMessages))
	}
	return tools
}

func (c Caller) sendMessage(ctx context.Context, call agents.Call, in sendInput) (string, error) {
	request := protocol.SendRequest{
		From: c.Address, Call: call.ID, To: in.To, Text: in.Message, Summary: in.Summary, NotifyWhenIdle: in.NotifyWhenIdle,
		Reach: protocol.ReachOf(call.Authority),
	}
	if c.Attempt == nil {
		request.Env = c.Env
	}
	receipts, err := ask(ctx, c, protocol.Send, request)
	lines := make([]string, len(receipts))
	for i, r := range receipts {
		lines[i] = fmt.Sprintf("Sent %s to %s. %s", r.ID, r.To.FullName(), r.Outlook())
		if in.NotifyWhenIdle && r.To.Kind != record.AgentParty {
			lines[i] += " Only agents are seen to fall idle, so you will not be told of that."
		}
	}
	return strings.Join(lines, "\n"), err
}

func (c Caller) messageStatus(ctx context.Context, _ agents.Call, in statusInput) (string, error) {
	receipts, err := ask(ctx, c, protocol.Sent, protocol.SentRequest{From: c.Address, ID: in.ID})
	if len(receipts) == 0 {
		return "You have sent no message.", err
	}
	var text strings.Builder
	for _, r := range receipts {
		state := "unread"
		if r.Read {
			state = "read"
		}
		fmt.Fprintf(&text, "%s to %s: %s (%s)\n", r.ID, r.To.FullName(), state, r.Summary)
	}
	return text.String(), nil
}

func (c Caller) readMessages(ctx context.Context, call agents.Call, in readInput) (string, error) {
	mail, err := c.TakeMail(ctx, call.ID, time.Duration(max(0, min(in.WaitSeconds, maxReadWait.Seconds()))*float64(time.Second)))
	if mail == "" {
		mail = "You have no unread mail."
	}
	return mail, err
}

// TakeMail returns unread mail as a model is to be shown it, or "" if none comes
// within wait, and marks it as read. Two takers never get the same message.
func (c Caller) TakeMail(ctx context.Context, call string, wait time.Duration) (string, error) {
	for deadline := time.Now().Add(wait); ; {
		unread, err := ask(ctx, c, protocol.Fetch, protocol.FetchRequest{Address: c.Address, Wait: time.Until(deadline)})
		if err != nil || unread.Count == 0 {
			return "", err
		}
		last := unread.Messages[len(unread.Messages)-1]
		before, err := ask(context.WithoutCancel(ctx), c, protocol.MarkRead, protocol.MarkRequest{Address: c.Address, Through: last.Seq, Call: call})
		if err != nil {
			return "", err
		}
		var framed []string
		for _, m := range unread.Messages {
			if m.Seq > before {
				framed = append(framed, m.Framed())
			}
		}
		if len(framed) == 0 {
			continue // another taker was quicker
		}
		if more := unread.Count - len(unread.Messages); more > 0 {
			framed = append(framed, fmt.Sprintf("[%d more are unread; ReadMessages returns the next.]", more))
		}
		return strings.Join(framed, "\n\n"), nil
	}
}

// UnreadMail counts the caller's unread messages.
func (c Caller) UnreadMail(ctx context.Context) (int, error) {
	unread, err := ask(ctx, c, protocol.Fetch, protocol.FetchRequest{Address: c.Address})
	return unread.Count, err
}
