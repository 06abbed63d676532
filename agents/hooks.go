package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"coppice/agents/internal/hook"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/rule"
	"coppice/agents/internal/tool"
)

// hooks returns the user's, the type's, and those of the skills in use.
func (a *actor) hooks() hook.Set {
	set := slices.Concat(a.Kit.hooks, a.Type.hooks)
	for _, s := range a.skillsInUse() {
		set = append(set, s.hooks...)
	}
	return set
}

// fire runs an event's hooks outside the sandbox. covers is nil unless the event is a call's.
func (a *actor) fire(ctx context.Context, in hook.Input, covers func(rule string) bool) hook.Result {
	in.SessionID, in.AgentID, in.AgentType, in.PermissionMode = a.Run, a.Name, a.Type.Name, a.Authority.Mode
	if a.planning() {
		in.PermissionMode = planMode
	}
	result := a.hooks().Run(ctx, hook.Host{Launcher: a.Workspace, Dir: a.Workspace.Dir(), Env: a.Env, If: covers}, in)
	a.note(ctx, result.Messages...)
	return result
}

func halted(r hook.Result) error {
	if !r.Halt {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrHalted, r.StopReason)
}

func (a *actor) fireOnCall(ctx context.Context, t *trial, event hook.Event, call hook.Call) hook.Result {
	call.ID, call.Tool, call.Input = t.Block.ID, t.Request.Tool, t.Block.Input
	result := a.fire(ctx, hook.Input{Event: event, Call: call}, t.fits)
	if result.Context != "" {
		t.remarks = append(t.remarks, "A hook adds: "+result.Context)
	}
	t.halt = cmp.Or(t.halt, halted(result))
	return result
}

// fits reports whether the call matches, or might match, a hook's "if". One that is no rule fits all.
func (t *trial) fits(text string) bool {
	r, err := rule.Parse(rule.Deny, text, "")
	if err != nil {
		return true
	}
	only := permission.Policy{Authority: Authority{Mode: permission.Bypass}, Rules: rule.Set{r}, Places: t.policy.Places, Shell: t.policy.Shell}
	request := t.Request
	if request.Effect == permission.WritesFiles && r.Tool() == request.Tool { // only Edit has rules for paths
		only.Rules[0], _ = rule.Parse(rule.Deny, "Edit"+r.Text[len(request.Tool):], "")
	}
	return only.Decide(request).Rule != ""
}

// heed acts on a refusal or a new input, which is judged afresh. It reports whether the call can still run.
func (t *trial) heed(r hook.Result, by string) bool {
	switch {
	case r.Decision == hook.Deny || r.Halt:
		t.verdict = permission.Verdict{}
		t.settle(rule.Deny, by, cmp.Or(r.Reason, r.StopReason))
	case r.UpdatedInput != nil:
		t.replace(r.UpdatedInput, by)
	}
	return t.verdict.Decision != rule.Deny
}

func (t *trial) replace(input json.RawMessage, by string) {
	use, err := t.With(input)
	if err != nil {
		t.settle(rule.Deny, by, "it replaced the input with an "+err.Error())
		return
	}
	t.Use, t.verdict = use, t.policy.Decide(use.Request)
}

func (a *actor) beforeCall(ctx context.Context, t *trial) {
	const by = "a PreToolUse hook"
	r := a.fireOnCall(ctx, t, hook.PreToolUse, hook.Call{})
	switch {
	case !t.heed(r, by):
	case r.ToolResult != nil:
		t.answer = r.ToolResult
		t.settle(rule.Allow, by+", which answered it", "")
	case r.Decision == hook.Ask && t.verdict.Decision == rule.Allow:
		t.verdict = permission.Verdict{Decision: rule.Ask, Source: by, Why: cmp.Or(r.Reason, by+" asks for it")}
	case r.Decision == hook.Allow && t.verdict.Decision == rule.Ask && !t.verdict.Firm:
		t.settle(rule.Allow, by, "")
	}
}

// beforeTaskChange runs the hooks of the task list while they can still refuse, which is before a new task has an id.
func (a *actor) beforeTaskChange(ctx context.Context, t *trial) {
	var event hook.Event
	switch {
	case t.Request.Tool == "TaskCreate":
		event = hook.TaskCreated
	case t.Request.Tool == "TaskUpdate" && t.Text("status") == "completed":
		event = hook.TaskCompleted
	default:
		return
	}
	id := cmp.Or(t.Text("taskId"), string(t.Request.Input["taskId"])) // it may be a number
	var subject, description string
	if a.Peers != nil && event == hook.TaskCompleted {
		subject, description = a.Peers.Task(ctx, id)
	}
	r := a.fire(ctx, hook.Input{Event: event, Fields: map[string]string{
		"task_id": id, "teammate_name": a.Name,
		"task_subject": cmp.Or(t.Text("subject"), subject), "task_description": cmp.Or(t.Text("description"), description),
	}}, nil)
	if t.halt = cmp.Or(t.halt, halted(r)); r.Block {
		r.Decision = hook.Deny
	}
	t.heed(r, fmt.Sprintf("a %s hook", event))
}

// beforeAsking lets a hook answer in a person's place.
func (a *actor) beforeAsking(ctx context.Context, t *trial) {
	const by = "a PermissionRequest hook"
	r := a.fireOnCall(ctx, t, hook.PermissionRequest, hook.Call{Suggest: t.verdict.Suggest})
	if r.Decision != hook.Allow {
		r.UpdatedInput = nil
	}
	if t.heed(r, by) && r.Decision == hook.Allow {
		t.settle(rule.Allow, by, "")
	}
}

func (a *actor) afterCall(ctx context.Context, t *trial, out *tool.Output, failure error, took time.Duration) {
	event, call := hook.PostToolUse, hook.Call{Output: out.Text, Duration: took}
	if failure != nil {
		event, call.Output = hook.PostToolUseFailure, failure.Error()
	}
	r := a.fireOnCall(ctx, t, event, call)
	if r.Block {
		t.remarks = append(t.remarks, "A hook objects: "+r.Reason)
	}
	out.Text = *cmp.Or(r.UpdatedOutput, &out.Text)
}

func (a *actor) describeTools(ctx context.Context) {
	if !a.hooks().Has(hook.DescribeTool) {
		return
	}
	for i, t := range a.offered {
		spec := tool.SpecOf(t)
		if a.past.Started() && !spec.Rare { // its description is stored
			continue
		}
		r := a.fire(ctx, hook.Input{Event: hook.DescribeTool, Fields: map[string]string{"tool_name": spec.Name, "description": spec.Description}}, nil)
		a.offered.Describe(i, cmp.Or(r.Description, spec.Description))
	}
}
