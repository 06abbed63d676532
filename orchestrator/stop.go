package orchestrator

import (
	"context"
	"fmt"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// Stop stops a run or one agent, keeping all work, and returns the run once
// that has ended. An agent is named by its task's id, or by RUN/ID.
func (c *Client) Stop(ctx context.Context, runOrAgent string) (Run, error) {
	held := withRecovery(ctx, recovery{hold: true})
	f, err := c.findRunOrTask(held, runOrAgent)
	if err != nil {
		return Run{}, err
	}
	if f.run.Status != record.Running {
		active, err := call(held, c, protocol.Runs, protocol.RunsRequest{Active: true})
		if err != nil {
			return Run{}, err
		}
		if f.task != nil { // an older run may have the agent still at work
			if working, err := c.findTaskIn(held, active, runOrAgent, ""); err == nil {
				f = working
			}
		} else if len(active) > 0 {
			c.options.Warn(fmt.Sprintf("run %s had already ended; `coppice stop %s` stops one that is still going", f.run.ID, active[0].ID))
		}
	}
	request := protocol.StopRequest{Run: f.run.ID, Why: "stopped by the user", Env: c.options.Env}
	if f.task != nil {
		request.Task = &f.task.Task
	}
	if _, err := call(held, c, protocol.Stop, request); err != nil {
		return Run{}, err
	}
	return c.Status(ctx, f.run.ID)
}
