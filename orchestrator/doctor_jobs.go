package orchestrator

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"coppice/configs"
	"coppice/orchestrator/internal/protocol"
)

// checkJobs finds nothing in a repository that has none.
func (c *Client) checkJobs(ctx context.Context) (checks []Check) {
	list, err := call(ctx, c, protocol.ListJobs, protocol.None{})
	if err != nil {
		return []Check{problem("jobs", err.Error(), "see "+c.home.Log())}
	}
	if len(list.Problems) > 0 {
		checks = append(checks, warning("jobs", strings.Join(list.Problems, "; "), "correct that setting"))
	}
	s, err := c.load(c.options.Flags) // checkConfig reports its mistakes
	config := s.config
	if len(list.Jobs) == 0 || err != nil {
		return checks
	}
	checks = append(checks, checkPauses(list))
	if service := c.service(); service.Installed() {
		checks = append(checks, passed("reboot", service.Path()+" starts the daemon"))
	} else {
		checks = append(checks, warning("reboot", "nothing starts the daemon after a reboot", "`coppice daemon install`"))
	}
	if slices.ContainsFunc(list.Jobs, func(view protocol.JobView) bool { return view.Job.Goal != "" || view.Job.Recipe != "" }) || config.Keys != (configs.Keys{}) {
		if err := c.checkUnattendedKey(ctx, s, anyGoal); err != nil {
			checks = append(checks, warning("job keys", err.Error(), "without one, jobs that use a model pause after the daemon restarts"))
		} else {
			checks = append(checks, passed("job keys", "jobs have a key that outlives the daemon; it has not been tried"))
		}
	}
	if n := config.Notify; !n.Desktop && n.Webhook == "" && n.Command == "" {
		checks = append(checks, warning("notices", "a job that fails or waits for you tells only the daemon's log", "set notify.desktop, notify.webhook or notify.command"))
	}
	return checks
}

func checkPauses(list protocol.JobList) Check {
	var paused []string
	for _, view := range list.Jobs {
		if view.Status == "paused" {
			paused = append(paused, view.Job.Name+": "+view.PausedFor)
		}
	}
	if len(paused) > 0 {
		return warning("jobs", fmt.Sprintf("%d paused; %.500s", len(paused), strings.Join(paused, "; ")), "`coppice cron resume NAME`, or `coppice cron rm NAME`")
	}
	return passed("jobs", fmt.Sprintf("%d, which have spent $%.2f today", len(list.Jobs), list.SpentUSD))
}
