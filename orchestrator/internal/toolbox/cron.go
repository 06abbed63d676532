package toolbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"coppice/agents"
	"coppice/orchestrator/internal/jobs"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

const maxJobPrompt = 100 << 10

func (c Caller) jobTools() []agents.Tool {
	return []agents.Tool{c.cronCreate(), c.cronList(), c.cronDelete(), c.remoteTrigger(), c.pushNotification()}
}

type cronCreateInput struct {
	Cron      string `json:"cron" jsonschema:"Five fields (minute, hour, day of month, month, day of week), @daily and the like, or @every and a duration."`
	Prompt    string `json:"prompt" jsonschema:"The whole goal. Each firing is a new run, which sees nothing of your conversation."`
	Recurring *bool  `json:"recurring,omitempty" jsonschema:"False fires at the next matching time only. Default: true."`
	Durable   bool   `json:"durable,omitempty" jsonschema:"Has no effect: every job outlives restarts."`
	Name      string `json:"name,omitempty" jsonschema:"A short name. Default: the job's id."`
	TZ        string `json:"tz,omitempty" jsonschema:"An IANA time zone. Default: the user's."`
}

func (c Caller) cronCreate() agents.Tool {
	return agents.NewTool(agents.ToolSpec{
		Name: "CronCreate", Rare: true, Changes: true, Rejoin: true,
		Description: "Schedules a goal. Each firing is a run on the default branch with your present authority, and its changes land if the gate passes. " +
			"A job goes on after you have finished, and costs money each time, so make one only if the user wants it. To carry on later yourself, use ScheduleWakeup.",
	}, func(ctx context.Context, call agents.Call, in cronCreateInput) (string, error) {
		job := record.Job{Name: in.Name, Cron: in.Cron, TZ: in.TZ, Goal: in.Prompt, Once: in.Recurring != nil && !*in.Recurring}
		view, err := c.putJob(ctx, call, job, false)
		return jobsJSON(showJob(view, 200)), err
	})
}

func (c Caller) cronList() agents.Tool {
	return agents.NewTool(agents.ToolSpec{Name: "CronList", Rare: true, Concurrent: true, Description: "Lists the repository's scheduled jobs."},
		func(ctx context.Context, _ agents.Call, _ struct{}) (string, error) { return c.listJobs(ctx) })
}

type cronDeleteInput struct {
	ID string `json:"id" jsonschema:"The job's id or name."`
}

func (c Caller) cronDelete() agents.Tool {
	return agents.NewTool(agents.ToolSpec{Name: "CronDelete", Rare: true, Changes: true, Argument: "id", Description: "Removes a scheduled job. A run of it goes on."},
		func(ctx context.Context, call agents.Call, in cronDeleteInput) (string, error) {
			reply, err := c.controlJob(ctx, call, in.ID, protocol.RemoveJob, nil)
			return jobsJSON(map[string]string{"id": reply.Job.Job.ID, "status": "removed"}), err
		})
}

func (c Caller) jobCaller(call agents.Call) *protocol.JobCaller {
	if c.Attempt == nil {
		return &protocol.JobCaller{Author: record.Author{Name: "session " + c.Name, Address: c.Address, Authority: call.Authority}, Flags: c.Flags}
	}
	// It has no address, since each firing's news would set an agent that has finished to work again.
	author := record.Author{Name: "agent " + c.Attempt.Run + "/" + c.Name, Authority: call.Authority, Runner: c.RunnerFor("")}
	return &protocol.JobCaller{Author: author, Run: c.Attempt.Run}
}

func (c Caller) putJob(ctx context.Context, call agents.Call, job record.Job, replace bool) (protocol.JobView, error) {
	if strings.TrimSpace(job.Goal) == "" {
		return protocol.JobView{}, errors.New("prompt is empty; give the job its whole goal")
	} else if len(job.Goal) > maxJobPrompt {
		return protocol.JobView{}, fmt.Errorf("prompt may have %d KiB; name a file for the rest", maxJobPrompt>>10)
	}
	job.ID = jobs.IDFor(string(c.Address), call.ID)
	return ask(ctx, c, protocol.AgentPutJob, protocol.PutJobRequest{Job: job, Replace: replace, Env: c.Env, Caller: c.jobCaller(call)})
}

func (c Caller) controlJob(ctx context.Context, call agents.Call, job string, action protocol.JobAction, payload []byte) (protocol.JobReply, error) {
	return ask(ctx, c, protocol.AgentControlJob, protocol.ControlJobRequest{
		Job: job, Action: action, ID: jobs.IDFor(string(c.Address), call.ID), Payload: payload, Caller: c.jobCaller(call),
	})
}

func (c Caller) listJobs(ctx context.Context) (string, error) {
	list, err := ask(ctx, c, protocol.AgentListJobs, protocol.None{})
	shown := []shownJob{}
	for _, view := range slices.DeleteFunc(list.Jobs, func(view protocol.JobView) bool { return view.Status == "finished" }) {
		shown = append(shown, showJob(view, 200))
	}
	return jobsJSON(map[string][]shownJob{"jobs": shown}), err
}

type shownJob struct {
	ID            string `json:"id"`
	Name          string `json:"name"`
	Cron          string `json:"cron"`
	TZ            string `json:"tz"`
	HumanSchedule string `json:"humanSchedule"`
	Prompt        string `json:"prompt,omitempty"`
	File          string `json:"file,omitempty"`
	Recurring     bool   `json:"recurring"`
	Durable       bool   `json:"durable"`
	// NextFireAt is in milliseconds since 1970.
	NextFireAt int64  `json:"nextFireAt,omitempty"`
	Status     string `json:"status"`
	By         string `json:"by"`
}

func showJob(view protocol.JobView, promptLength int) shownJob {
	j := view.Job
	shown := shownJob{
		ID: j.ID, Name: j.Name, Cron: j.Cron, TZ: j.TZ, HumanSchedule: view.Words, Prompt: fmt.Sprintf("%.*s", promptLength, j.Goal),
		File: cmp.Or(j.File, j.Recipe), Recurring: !j.Once, Durable: true, Status: view.Status, By: j.By(),
	}
	if !view.Next.IsZero() {
		shown.NextFireAt = view.Next.UnixMilli()
	}
	return shown
}

func jobsJSON[T any](value T) string {
	text, _ := json.Marshal(value) // text, numbers and times of this era always encode
	return string(text)
}
