package loop

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/history"
	"coppice/internal/lazy"
)

// textCalls are the ways in which models write a call, each with the tool's name as its group.
var textCalls = []func() *regexp.Regexp{
	lazy.Regexp(`["'](?:name|tool|function)["']\s*:\s*["']([\w-]+)["']\s*,\s*["'](?:arguments|parameters|input|args)["']\s*:`),
	lazy.Regexp(`<(?:function=|invoke name="|tool_call>\s*)([\w-]+)`),
	lazy.Regexp(`\[TOOL_CALLS\]\s*([\w-]+)`),
	lazy.Regexp(`(?m)^\[?([\w-]+)(?:\(\w+\s*=\s*["']|\(?\s?\{\s*")`),
}

// stopAtTextCalls is the number of such replies in a row that ends the agent.
const stopAtTextCalls = 3

// calledInText returns the tool that a reply without calls meant to call, if any.
// Such a reply would otherwise pass for the report of an agent that has finished.
func (l *Loop) calledInText(reply chat.Entry) string {
	if len(reply.Calls()) > 0 {
		return ""
	}
	for _, form := range textCalls {
		for _, match := range form().FindAllStringSubmatch(reply.Said(), -1) {
			for _, name := range l.Tools.Tools.Names() {
				if strings.EqualFold(name, match[1]) {
					return name
				}
			}
		}
	}
	return ""
}

// recordTextCall stores a reply that holds a call as text, with how to correct it.
func (l *Loop) recordTextCall(ctx context.Context, reply chat.Entry, name string) error {
	if l.calledInText(l.History.LastReply()) == "" {
		l.textCalls = 0
	}
	err := l.History.Append(ctx, reply, history.Notice(fmt.Sprintf("You wrote a call of %s as text, so nothing ran. "+
		"Make it again as a real tool call, in the form in which your tools were described, with nothing around it. "+
		"If it was only an example, give your report again without it.", name)))
	if l.textCalls++; err == nil && l.textCalls == stopAtTextCalls {
		return fmt.Errorf("%w: %d replies in a row held a call as text; the model, or its server as it is set up, may be unable to call tools",
			ErrStuck, stopAtTextCalls)
	}
	return err
}
