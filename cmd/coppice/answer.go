package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"coppice/orchestrator"
)

func (a *app) answerCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "answer ID TEXT...",
		Short:   "Answer a question in the inbox",
		Example: `  coppice answer k3v9ad-1 "Keep the old name as an alias"`,
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			return client.Answer(ctx, args[0], strings.Join(args[1:], " "))
		}),
	}
}
