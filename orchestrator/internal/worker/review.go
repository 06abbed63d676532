package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"coppice/agents"
	"coppice/internal/proc"
	"coppice/orchestrator/internal/protocol"
)

// diffBytes of a change leave its reviewer room to work.
const diffBytes = 60 << 10

// asReviewer returns a type that can give a verdict, and is told how from the start.
func asReviewer(kind agents.Type) agents.Type {
	if kind.Tools == nil {
		kind.Tools = []string{"*"}
	}
	kind.Tools = slices.Concat(kind.Tools, []string{"ReportFindings"})
	return kind
}

// reviewInputs returns the diff that a reviewer judges, and any reminder.
func (a *attempt) reviewInputs(ctx context.Context) ([]agents.Input, error) {
	change, diff := *a.Spec.Judges, proc.NewOutput(diffBytes)
	paths, err := a.repo.ChangedPaths(ctx, change)
	if err := errors.Join(err, a.repo.Diff(ctx, change, diff)); err != nil {
		return nil, fmt.Errorf("read the change under review: %w", err)
	}
	inputs := []agents.Input{{
		ID: "diff", Judged: paths,
		Text: fmt.Sprintf("The change follows. If any is left out, `git diff %s %s` shows it all.\n%s", change.Base, change.Commit, agents.Quote(diff.String())),
	}}
	if a.State.Feedback.Text != "" {
		inputs = append(inputs, a.State.Feedback)
	}
	return inputs, nil
}

// learn has a lesson stored with the run.
func (a *attempt) learn(ctx context.Context, lesson string) error {
	_, err := protocol.Learn.Call(ctx, a.Bus, protocol.TextRequest{Attempt: a.ref, Text: lesson})
	return err
}
