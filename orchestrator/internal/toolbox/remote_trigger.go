package toolbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

type triggerInput struct {
	Action    string      `json:"action" jsonschema:"list, get, create, update, run, list_runs or get_run_log."`
	TriggerID string      `json:"trigger_id,omitempty" jsonschema:"The job's id or name, for get, update, run and list_runs."`
	Body      triggerBody `json:"body,omitzero" jsonschema:"For create, update and run."`
	SessionID string      `json:"session_id,omitempty" jsonschema:"For get_run_log: a run's id, from list_runs."`
}

type triggerBody struct {
	Name      string `json:"name,omitempty" jsonschema:"For create: a short name."`
	Cron      string `json:"cron,omitempty" jsonschema:"As for CronCreate. A job that is created without one fires only when it is run."`
	TZ        string `json:"tz,omitempty" jsonschema:"An IANA time zone. Default: the user's."`
	Prompt    string `json:"prompt,omitempty" jsonschema:"The whole goal."`
	Recurring *bool  `json:"recurring,omitempty" jsonschema:"False fires once. Default: true."`
	Enabled   *bool  `json:"enabled,omitempty" jsonschema:"For update: false pauses the job, and true resumes it."`
	Text      string `json:"text,omitempty" jsonschema:"For run: data for this firing."`
}

// listedRuns is how many of a job's last slots list_runs shows.
const listedRuns = 30

func (c Caller) remoteTrigger() agents.Tool {
	return agents.NewTool(agents.ToolSpec{
		Name: "RemoteTrigger", Rare: true, Changes: true, Argument: "action",
		Description: "Lists, creates, updates and runs the repository's jobs, and reads their runs. " +
			"A job that you create or update runs with your present authority. run returns once the run has started.",
	}, func(ctx context.Context, call agents.Call, in triggerInput) (string, error) {
		switch in.Action {
		case "list":
			return c.listJobs(ctx)
		case "get":
			view, err := c.findJob(ctx, in.TriggerID)
			return jobsJSON(showJob(view, maxJobPrompt)), err
		case "create":
			view, err := c.putJob(ctx, call, in.Body.over(record.Job{Name: in.Body.Name, Cron: record.Manual}), false)
			return c.enableJob(ctx, call, view, in.Body.Enabled, err)
		case "update":
			view, err := c.updateJob(ctx, call, in)
			return c.enableJob(ctx, call, view, in.Body.Enabled, err)
		case "run":
			reply, err := c.controlJob(ctx, call, in.TriggerID, protocol.RunJob, []byte(in.Body.Text))
			return jobsJSON(reply.Firing), err
		case "list_runs":
			slots, err := ask(ctx, c, protocol.AgentJobHistory, protocol.JobRequest{Job: in.TriggerID, Limit: listedRuns})
			return jobsJSON(append([]record.Outcome{}, slots...)), err
		case "get_run_log":
			return ask(ctx, c, protocol.AgentRunLog, in.SessionID)
		case "create_webhook_trigger":
			return "", errors.New("only the user can open a job to HTTP requests; ask them to run `coppice cron token NAME`")
		}
		return "", fmt.Errorf("unknown action %.80q; use list, get, create, update, run, list_runs or get_run_log", in.Action)
	})
}

// over returns a job with the fields that the body gives.
func (b triggerBody) over(job record.Job) record.Job {
	job.Cron, job.TZ, job.Goal = cmp.Or(b.Cron, job.Cron), cmp.Or(b.TZ, job.TZ), cmp.Or(b.Prompt, job.Goal)
	if b.Recurring != nil {
		job.Once = !*b.Recurring
	}
	return job
}

func (c Caller) findJob(ctx context.Context, nameOrID string) (protocol.JobView, error) {
	list, err := ask(ctx, c, protocol.AgentListJobs, protocol.None{})
	i := slices.IndexFunc(list.Jobs, func(view protocol.JobView) bool { return view.Job.Name == nameOrID || view.Job.ID == nameOrID })
	if i < 0 {
		return protocol.JobView{}, cmp.Or(err, fmt.Errorf("there is no job %.80q; give a trigger_id from the action list", nameOrID))
	}
	return list.Jobs[i], nil
}

func (c Caller) updateJob(ctx context.Context, call agents.Call, in triggerInput) (protocol.JobView, error) {
	view, err := c.findJob(ctx, in.TriggerID)
	switch body := in.Body; {
	case err != nil:
		return view, err
	case body.Name != "" && body.Name != view.Job.Name:
		return view, errors.New("a job keeps its name; create another, and delete this one")
	case strings.TrimSpace(body.Cron+body.TZ+body.Prompt) == "" && body.Recurring == nil:
		if body.Enabled == nil {
			return view, errors.New("body changes nothing; give cron, tz, prompt, recurring or enabled")
		}
		return view, nil
	case view.Job.File != "" || view.Job.Recipe != "":
		return view, errors.New("this job runs a task file, so only the user can redefine it")
	}
	return c.putJob(ctx, call, in.Body.over(view.Job), true)
}

// enableJob ends create and update, unless they have failed with err.
func (c Caller) enableJob(ctx context.Context, call agents.Call, view protocol.JobView, enabled *bool, err error) (string, error) {
	if err == nil && enabled != nil && *enabled == (view.Status == "paused") {
		action := protocol.PauseJob
		if *enabled {
			action = protocol.ResumeJob
		}
		var reply protocol.JobReply
		reply, err = c.controlJob(ctx, call, view.Job.ID, action, nil)
		view = reply.Job
	}
	return jobsJSON(showJob(view, 200)), err
}
