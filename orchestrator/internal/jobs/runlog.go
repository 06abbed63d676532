package jobs

import (
	"context"
	"fmt"
	"strings"

	"coppice/orchestrator/internal/protocol"
)

// runLog tells a model how each task of a firing has fared.
func (s *Service) runLog(ctx context.Context, run string) (string, error) {
	progress, err := protocol.Watch.Call(ctx, s.Bus, protocol.WatchRequest{Run: run})
	if err != nil {
		return "", err
	}
	if progress.Run.Job == "" {
		return "", refuse("run %s is not a job's; give a session_id from list_runs", run)
	}
	var log strings.Builder
	fmt.Fprintf(&log, "Run %s of job %s: %s, $%.2f. %s\n", run, progress.Run.Job, progress.Run.Status, progress.Run.Usage.CostUSD, progress.Run.PullRequest)
	for _, task := range progress.Tasks {
		state := task.State
		fmt.Fprintf(&log, "\n%s: %s\n", task.ID, strings.Join(strings.Fields(fmt.Sprintln(state.Status, state.Reason, state.Commit, state.Branch, task.Activity)), " "))
		if said := strings.TrimSpace(state.Detail + "\n" + state.Result); said != "" {
			fmt.Fprintln(&log, said)
		}
	}
	return log.String(), nil
}
