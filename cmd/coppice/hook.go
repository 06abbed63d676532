package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"coppice/orchestrator"
)

// hookPatience keeps a daemon that is recovering from holding up the user's prompt.
const hookPatience = 10 * time.Second

type hookEvent struct {
	Name string `json:"hook_event_name"`
	// Subagent is set outside the session's own conversation.
	Subagent string `json:"agent_id"`
}

type hookAnswer struct {
	Decision string      `json:"decision,omitempty"`
	Reason   string      `json:"reason,omitempty"`
	Context  hookContext `json:"hookSpecificOutput,omitzero"`
}

type hookContext struct {
	Event string `json:"hookEventName"`
	Text  string `json:"additionalContext"`
}

// hookCommand never exits with 2, by which a hook would block the user's prompt.
func (a *app) hookCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "hook",
		Short:  "Bring a session's mail into its conversation, as a hook of Claude Code or Codex",
		Hidden: true,
		Args:   cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var event hookEvent
			if err := json.NewDecoder(os.Stdin).Decode(&event); err != nil {
				return fmt.Errorf("read the hook's event from standard input: %w", err)
			}
			if event.Subagent != "" || event.Name != "Stop" && event.Name != "PostToolUse" && event.Name != "UserPromptSubmit" {
				return nil
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), hookPatience)
			defer cancel()
			client, err := orchestrator.Open(ctx, a.options())
			if err != nil {
				return nil // outside a repository there is no mail
			}
			defer client.Close()
			mail, err := client.TakeSessionMail(ctx)
			if err != nil || mail == "" {
				return err
			}
			answer := hookAnswer{Context: hookContext{event.Name, mail}}
			if event.Name == "Stop" {
				answer = hookAnswer{Decision: "block", Reason: mail}
			}
			return json.NewEncoder(a.stdout).Encode(answer)
		},
	}
}
