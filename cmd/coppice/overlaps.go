package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) overlapsCommand() *cobra.Command {
	var test bool
	cmd := &cobra.Command{
		Use:   "overlaps",
		Short: "Show who is changing the same files, and who is about to conflict",
		Example: `  coppice overlaps
  coppice overlaps --test --gate 'go test ./...'`,
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, _ []string) error {
			if test {
				return a.testTogether(ctx, client)
			}
			overlaps, err := client.Overlaps(ctx)
			if err != nil {
				return err
			}
			return show(a, overlaps, printOverlaps)
		}),
	}
	cmd.Flags().BoolVar(&test, "test", false, "run the gate on everyone's unfinished work together; nothing lands")
	return a.configurable(cmd)
}

func (a *app) testTogether(ctx context.Context, client *orchestrator.Client) error {
	result, err := client.TestTogether(ctx)
	if err == nil {
		err = show(a, result, printJointTest)
	}
	if err == nil && !result.Passed {
		return errReported
	}
	return err
}

func printOverlaps(w io.Writer, overlaps []orchestrator.Overlap) {
	table := display.NewTable(w, "AGENTS", "FILE", "MERGE")
	for _, overlap := range overlaps {
		who := strings.Join(overlap.Agents, ", ")
		if overlap.Target != "" {
			who += " with " + overlap.Target
		}
		conflicted := map[string]bool{}
		for _, conflict := range overlap.Conflicts {
			conflicted[conflict.Path] = true
			table.Row(who, conflict.Path, "conflict"+describeLines(overlap.Agents, conflict))
		}
		for _, path := range overlap.Paths {
			if !conflicted[path] {
				table.Row(who, path, "clean")
			}
		}
	}
	table.Flush("Nobody's unfinished work shares a file with another's.")
}

func describeLines(agents []string, conflict orchestrator.FileConflict) string {
	var sides []string
	for _, agent := range agents {
		if lines := conflict.Lines[agent]; len(lines) > 0 {
			sides = append(sides, agent+" at "+strings.Join(lines, ", "))
		}
	}
	if len(sides) == 0 {
		return ""
	}
	return ": " + strings.Join(sides, "; ")
}

func printJointTest(w io.Writer, test orchestrator.JointTest) {
	var lines []string
	gateFailed := false
	for _, failure := range test.Failures {
		who := strings.Join(failure.Agents, ", ")
		lines = append(lines, map[string]string{
			"together": who + ": each passes the gate alone, and they fail it together.",
			"alone":    who + ": fails the gate alone.",
			"target":   test.Target + " fails the gate by itself, so nobody can be blamed.",
			"conflict": who + ": not tested, since it conflicts with the rest in " + strings.Join(failure.Paths, ", ") + ".",
		}[failure.Kind])
		if failure.Log != "" {
			gateFailed = true
			for line := range strings.Lines(strings.TrimSpace(failure.Output + "\nLog: " + failure.Log)) {
				lines = append(lines, "    "+strings.TrimSuffix(line, "\n"))
			}
		}
	}
	switch {
	case len(test.Agents) == 0 && test.Passed:
		lines = append(lines, "There is no unfinished work for "+test.Target+".")
	case len(test.Agents) > 0 && !gateFailed:
		lines = append(lines, "The gate passes on "+test.Target+" with the work of "+strings.Join(test.Agents, ", ")+".")
	}
	fmt.Fprintln(w, display.Text(strings.Join(lines, "\n")))
}
