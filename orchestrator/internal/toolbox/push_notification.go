package toolbox

import (
	"context"
	"errors"
	"strings"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
)

type pushInput struct {
	Message string `json:"message" jsonschema:"One or two sentences, best under 200 characters."`
	Status  string `json:"status,omitempty" jsonschema:"Has no effect."`
}

func (c Caller) pushNotification() agents.Tool {
	return agents.NewTool(agents.ToolSpec{
		Name: "PushNotification", Rare: true, Concurrent: true,
		Description: "Sends the user a notification, on the channels that they have set up. It interrupts them and brings no answer: " +
			"use it for what they would want to know before your work ends.",
	}, func(ctx context.Context, call agents.Call, in pushInput) (string, error) {
		if strings.TrimSpace(in.Message) == "" {
			return "", errors.New("message is empty")
		}
		caller := c.jobCaller(call)
		reached, err := ask(ctx, c, protocol.PushNotice, protocol.PushRequest{From: caller.Author.Name, Run: caller.Run, Text: in.Message})
		if len(reached) == 0 {
			return "Not sent: the user has set up no channel for notifications. Put it in your last message.", err
		}
		return "Sent by " + strings.Join(reached, " and ") + ".", err
	})
}
