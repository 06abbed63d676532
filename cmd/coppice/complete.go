package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

// lister returns names, each with a description.
type lister func(context.Context, *orchestrator.Client) ([][2]string, error)

// completeNames has every command complete its first argument, going by the word for it in its usage line.
func (a *app) completeNames(cmd *cobra.Command) {
	for _, below := range cmd.Commands() {
		a.completeNames(below)
	}
	if cmd.Flags().Lookup("agent") != nil {
		_ = cmd.RegisterFlagCompletionFunc("agent", func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return a.complete(cmd, typed, listTypes)
		}) // it fails only the second time
	}
	var listers []lister
	if usage := strings.Fields(cmd.Use); len(usage) > 1 {
		for word := range strings.SplitSeq(strings.Trim(usage[1], "[]"), "|") {
			if list := listerOf(cmd, word); list != nil {
				listers = append(listers, ifEverServed(list))
			}
		}
	}
	if listers == nil || cmd.ValidArgsFunction != nil {
		return
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return a.complete(cmd, typed, listers...)
	}
}

func listerOf(cmd *cobra.Command, word string) lister {
	switch name := cmd.Name(); {
	case word == "RUN":
		return listRuns
	case word == "AGENT", word == "TASK", name == "send":
		return listAgents
	case word == "NAME" && cmd.Parent().Name() == "cron":
		return listJobs
	case name == "approve", name == "deny", name == "answer":
		return listInbox
	}
	return nil
}

// complete offers nothing where it would fail or keep the shell waiting.
func (a *app) complete(cmd *cobra.Command, typed string, listers ...lister) (offers []string, _ cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
	defer cancel()
	client, err := orchestrator.Open(ctx, a.options())
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer client.Close()
	for _, list := range listers {
		names, _ := list(ctx, client)
		for _, name := range names {
			if strings.HasPrefix(name[0], typed) && display.Text(name[0]) == name[0] && !strings.ContainsAny(name[0], "\t\n") {
				offers = append(offers, cobra.CompletionWithDesc(name[0], strings.Join(strings.Fields(display.Text(name[1])), " ")))
			}
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// ifEverServed keeps a Tab from making a store in a repository that has none.
func ifEverServed(list lister) lister {
	return func(ctx context.Context, client *orchestrator.Client) ([][2]string, error) {
		daemon, err := client.Daemon(ctx)
		if err == nil && !daemon.Running {
			_, err = os.Stat(daemon.Log)
		}
		if err != nil {
			return nil, err
		}
		return list(ctx, client)
	}
}

func named[T any](items []T, describe func(T) (name, description string)) (names [][2]string) {
	for _, item := range items {
		name, description := describe(item)
		names = append(names, [2]string{name, description})
	}
	return names
}

func listRuns(ctx context.Context, client *orchestrator.Client) ([][2]string, error) {
	runs, err := client.Runs(ctx, 100)
	return named(runs, func(r orchestrator.Summary) (string, string) { return r.ID, string(r.Status) + ": " + r.Title }), err
}

func listAgents(ctx context.Context, client *orchestrator.Client) ([][2]string, error) {
	agents, err := client.Agents(ctx, "")
	return named(agents, func(a orchestrator.Agent) (string, string) { return a.Name, a.Status }), err
}

func listJobs(ctx context.Context, client *orchestrator.Client) ([][2]string, error) {
	jobs, err := client.Jobs(ctx)
	return named(jobs, func(j orchestrator.Job) (string, string) { return j.Name, j.Words }), err
}

func listInbox(ctx context.Context, client *orchestrator.Client) ([][2]string, error) {
	inbox, err := client.Inbox(ctx)
	return named(inbox, func(e orchestrator.InboxEntry) (string, string) { return e.ID, e.Kind + " for " + e.Agent }), err
}

func listTypes(_ context.Context, client *orchestrator.Client) ([][2]string, error) {
	types, err := client.Types()
	return named(types, func(t orchestrator.Type) (string, string) { return t.Name, t.Description }), err
}
