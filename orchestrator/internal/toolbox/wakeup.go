package toolbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

const (
	shortestSleep = time.Second
	longestSleep  = 7 * 24 * time.Hour
)

type wakeupInput struct {
	DelaySeconds *float64 `json:"delaySeconds,omitempty" jsonschema:"From 1 to 604800, which is 7 days. Required unless stop is set."`
	Reason       string   `json:"reason,omitempty" jsonschema:"What you are waiting for, which people see."`
	Prompt       string   `json:"prompt,omitempty" jsonschema:"What to be told on waking."`
	Stop         bool     `json:"stop,omitempty" jsonschema:"Cancel the wakeup."`
}

func (c Caller) wakeupTool() agents.Tool {
	description := "Has a message mailed to you after a delay. It returns at once, and replaces any earlier wakeup."
	if c.Attempt != nil {
		description = "Sets a time at which to go on, in place of any earlier one. It returns at once; you sleep when you next reply without a tool call, " +
			"at no cost. You keep your conversation and your files, ignored ones aside, and nothing lands until you finish with no wakeup set. " +
			"Mail wakes you earlier, and then cancels the wakeup."
	}
	return agents.NewTool(agents.ToolSpec{Name: "ScheduleWakeup", Rare: true, Description: description, Rejoin: true}, c.scheduleWakeup)
}

func (c Caller) scheduleWakeup(ctx context.Context, call agents.Call, in wakeupInput) (string, error) {
	request := protocol.WakeupRequest{Address: c.Address}
	switch {
	case in.Stop:
		_, err := ask(ctx, c, protocol.SetWakeup, request)
		return "No wakeup is set now.", err
	case in.DelaySeconds == nil:
		return "", errors.New("delaySeconds is missing; give it, or stop to cancel")
	case len(in.Reason)+len(in.Prompt) > protocol.MaxMessageBytes:
		return "", fmt.Errorf("reason and prompt are longer than the limit of %d KiB", protocol.MaxMessageBytes>>10)
	}
	seconds := min(max(*in.DelaySeconds, shortestSleep.Seconds()), longestSleep.Seconds())
	delay := time.Duration(seconds * float64(time.Second))
	request.Wakeup = &record.Wakeup{Call: call.ID, At: time.Now().Add(delay), Reason: in.Reason, Prompt: in.Prompt}
	if _, err := ask(ctx, c, protocol.SetWakeup, request); err != nil {
		return "", err
	}
	text := fmt.Sprintf("The wakeup is set for %s, in %s", request.Wakeup.At.UTC().Format(time.RFC3339), delay)
	if seconds != *in.DelaySeconds {
		text += ", the nearest delay allowed"
	}
	if c.Attempt == nil {
		return text + ". It will arrive as mail.", nil
	}
	return text + ". Reply without a tool call to sleep until then.", nil
}
