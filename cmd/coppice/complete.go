package main

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

// lister returns names, each with a description.
type lister func(context.Context, *orchestrator.Client) ([][2]string, error)

// completeNames has every command complete its arguments and flags, going by the words for them in its help.
func (a *app) completeNames(cmd *cobra.Command) {
	for _, below := range cmd.Commands() {
		a.completeNames(below)
	}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if word, _ := pflag.UnquoteUsage(f); !isPath(word) {
			_ = cmd.RegisterFlagCompletionFunc(f.Name, func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
				return a.complete(cmd, typed, flagLister(f.Name, word))
			}) // it fails for a flag that an earlier command shares
		}
	})
	if cmd.ValidArgs != nil || !cmd.HasParent() {
		return
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		words := operands(cmd)
		if len(args) >= len(words) && !strings.Contains(cmd.Use, "...") {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		word := strings.Trim(words[min(len(args), len(words)-1)], "[].")
		if isPath(word) || cmd.Name() == "session" && len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		var listers []lister
		for choice := range strings.SplitSeq(word, "|") {
			listers = append(listers, operandLister(cmd, choice))
		}
		return a.complete(cmd, typed, listers...)
	}
}

func isPath(word string) bool { return word == "FILE" || word == "DIR" }

func flagLister(name, word string) lister {
	switch {
	case word == "TYPE":
		return listTypes
	case word == "RUN":
		return ifEverServed(listRuns)
	case name == "recipe":
		return listRecipes
	}
	return nil
}

func operandLister(cmd *cobra.Command, word string) lister {
	switch family := strings.Fields(cmd.CommandPath())[1]; {
	case word == "NAME" && family == "recipes":
		return listRecipes
	case word == "RUN":
		return ifEverServed(listRuns)
	case word == "AGENT", word == "TASK", word == "NAME" && family == "send":
		return ifEverServed(listAgents)
	case word == "ARTIFACT":
		return ifEverServed(listArtifacts)
	case word == "NAME" && family == "cron":
		return ifEverServed(listJobs)
	case word == "ID" && family == "tasks":
		return ifEverServed(listTasks)
	case word == "ID":
		return ifEverServed(listInbox)
	}
	return nil
}

// complete offers nothing where it would fail or keep the shell waiting.
func (a *app) complete(cmd *cobra.Command, typed string, listers ...lister) (offers []string, _ cobra.ShellCompDirective) {
	if listers = slices.DeleteFunc(listers, func(list lister) bool { return list == nil }); len(listers) == 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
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

func listTasks(ctx context.Context, client *orchestrator.Client) ([][2]string, error) {
	tasks, err := client.Tasks(ctx, false)
	return named(tasks, func(t orchestrator.ListedTask) (string, string) { return t.ID, t.Subject }), err
}

func listArtifacts(ctx context.Context, client *orchestrator.Client) ([][2]string, error) {
	artifacts, err := client.Artifacts(ctx, "")
	return named(artifacts, func(a orchestrator.Artifact) (string, string) { return a.Agent + "/" + a.Name, a.Title }), err
}

func listRecipes(context.Context, *orchestrator.Client) ([][2]string, error) {
	recipes, err := orchestrator.Recipes()
	return named(recipes, func(r orchestrator.Recipe) (string, string) { return r.Name, r.Description }), err
}
