package worker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/workflow"
)

func (a *attempt) isTrial() bool { return a.Spec.Flow.Role == record.Trial }

// runTrial runs each test on one candidate, as a model's Bash call would. None sees what another wrote.
func (a *attempt) runTrial(ctx context.Context) error {
	if a.Contest.Candidate.IsZero() {
		a.result.LastWords = "there is nothing to test"
		return nil
	}
	conflicts, err := a.slot.Apply(ctx, a.Contest.Tests)
	if err != nil {
		return err
	} else if len(conflicts) > 0 {
		return &setback{protocol.Failed, record.ReasonConflict, "the tests conflict with the candidate in " + strings.Join(conflicts, ", ")}
	}
	tests := workflow.Read[workflow.Tests](a.Contest.Document).Tests
	for _, test := range tests {
		if err := a.slot.Scratch(ctx, func() error { return a.runTest(ctx, test) }); err != nil {
			return err
		}
	}
	a.result.LastWords = fmt.Sprintf("passed %d of %d tests", len(a.result.Passed), len(tests))
	return nil
}

func (a *attempt) runTest(ctx context.Context, test workflow.Test) error {
	a.tell("testing: " + record.Subject(test.Name))
	output, failure := a.runtime.RunCommand(ctx, a.agent(), test.Command, a.Spec.Flow.TestTimeout)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	verdict := "passed"
	if failure != nil {
		verdict, output = "failed", failure.Error()
	} else {
		a.result.Passed = append(a.result.Passed, test.Name)
	}
	return a.transcript.Append(ctx, agents.Note(fmt.Sprintf("%s: %s\n$ %s\n%s", test.Name, verdict, test.Command, output)))
}

// toolsApart are those of the daemon's that neither reach another agent nor land anything.
var toolsApart = []string{"EndConversation", "ReportFindings"}

// toolsThatLand put work in the queue before their caller has finished.
var toolsThatLand = []string{"ExitWorktree", "TaskRun"}

// reports holds for a task that tests others' work. Nothing of its own may land before its report, so its children only read.
func (a *attempt) reports() bool { return a.Spec.Flow.SendsBack != "" }

// apart keeps candidates and their tester from one another, and their work from the queue.
func (a *attempt) apart(agent agents.Agent) agents.Agent {
	agent.Tools = slices.DeleteFunc(agent.Tools, func(tool agents.Tool) bool {
		name, _, _ := tool.Definition()
		return a.Spec.Flow.Role != "" && !slices.Contains(toolsApart, name) || a.reports() && slices.Contains(toolsThatLand, name)
	})
	return agent
}

// inherit gives a task its winning candidate's conversation, once, since that is the author of its change.
func (a *attempt) inherit(ctx context.Context) error {
	if a.Contest.Winner == nil {
		return nil
	}
	heading := agents.Note("The conversation of the winning candidate, which carries on here:")
	own, _ := a.transcript.Load(ctx) // it is in memory
	if slices.ContainsFunc(own, func(entry agents.Entry) bool { return entry.Kind == heading.Kind && entry.Body == heading.Body }) {
		return nil
	}
	batches, _, err := record.Transcripts.Read(ctx, a.Bus, a.Contest.Winner.Key(), 0)
	if err != nil {
		return err
	}
	entries := slices.Concat(batches...)
	// The candidate has paid for them. They keep their usage, since a runner reports the total of its conversation.
	for _, entry := range entries {
		u := entry.Usage
		heading.Usage.Add(agents.Usage{
			InputTokens: -u.InputTokens, OutputTokens: -u.OutputTokens, CacheReadTokens: -u.CacheReadTokens, CacheWriteTokens: -u.CacheWriteTokens, CostUSD: -u.CostUSD,
		})
	}
	return a.transcript.Append(ctx, append([]agents.Entry{heading}, entries...)...)
}
