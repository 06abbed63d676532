package toolbox

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

const blockersPerTask = 10

// taskID is a task's name, which models also send as a number.
type taskID string

func (id *taskID) UnmarshalJSON(data []byte) error {
	if _, err := strconv.Atoi(string(data)); err == nil {
		data = strconv.AppendQuote(nil, string(data))
	}
	return json.Unmarshal(data, (*string)(id))
}

func taskNames(ids []taskID) []string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = string(id)
	}
	return names
}

// metadata holds any JSON values.
type metadata = map[string]json.RawMessage

type taskCreateInput struct {
	Subject     string   `json:"subject" jsonschema:"The work in a few words, in the imperative."`
	Description string   `json:"description,omitempty" jsonschema:"The whole brief, for somebody who sees nothing of your conversation."`
	ActiveForm  string   `json:"activeForm,omitempty" jsonschema:"The subject as it reads while under way."`
	Metadata    metadata `json:"metadata,omitempty"`
	BlockedBy   []taskID `json:"blockedBy,omitempty" jsonschema:"The tasks that must be done first."`
	Type        string   `json:"subagent_type,omitempty" jsonschema:"For TaskRun: the agent's type. Default: general-purpose."`
	Model       string   `json:"model,omitempty" jsonschema:"For TaskRun: the agent's model."`
	Command     *string  `json:"command,omitempty" jsonschema:"For TaskRun: a shell command that does the task in place of an agent."`
	Check       *string  `json:"check,omitempty" jsonschema:"For TaskRun: a quick command that must pass before the change is queued."`
}

type taskUpdateInput struct {
	TaskID          taskID        `json:"taskId"`
	Status          record.Status `json:"status,omitempty" jsonschema:"in_progress claims it; completed; pending releases it; deleted."`
	Owner           *string       `json:"owner,omitempty" jsonschema:"A name from ListAgents, to assign it. Default: you."`
	Subject         *string       `json:"subject,omitempty"`
	Description     *string       `json:"description,omitempty"`
	ActiveForm      *string       `json:"activeForm,omitempty"`
	Metadata        metadata      `json:"metadata,omitempty" jsonschema:"Merged in; null removes a key."`
	AddBlocks       []taskID      `json:"addBlocks,omitempty" jsonschema:"Tasks that must wait for this one."`
	AddBlockedBy    []taskID      `json:"addBlockedBy,omitempty" jsonschema:"Tasks that must be done first."`
	RemoveBlockedBy []taskID      `json:"removeBlockedBy,omitempty"`
	Type            *string       `json:"subagent_type,omitempty"`
	Model           *string       `json:"model,omitempty"`
	Command         *string       `json:"command,omitempty"`
	Check           *string       `json:"check,omitempty"`
}

type taskGetInput struct {
	TaskID taskID `json:"taskId" jsonschema:"A number, or RUN/ID for a run's task."`
}

type taskListInput struct {
	Cursor string `json:"cursor,omitempty" jsonschema:"Where the last listing said to go on."`
}

type todoInput struct {
	Todos []protocol.Todo `json:"todos" jsonschema:"All of your steps, finished ones too."`
}

func (c Caller) taskTools() []agents.Tool {
	return []agents.Tool{
		agents.NewTool(agents.ToolSpec{Name: "TaskCreate", Rejoin: true, Description: "Puts a task on the list that all agents and sessions in this repository share, " +
			"and returns its number. It starts nothing: somebody claims it with TaskUpdate, or TaskRun runs it."}, c.createTask),
		agents.NewTool(agents.ToolSpec{Name: "TaskUpdate", Rejoin: true, Description: "Changes a task on the list. Claim one with the status in_progress before you work on it: " +
			"that fails if it is blocked or somebody else has it. Your claims are released when you end. " +
			"What an agent completes unblocks others only once that agent has finished and its change has landed."}, c.updateTask),
		agents.NewTool(agents.ToolSpec{Name: "TaskGet", Rare: true, Concurrent: true, Rejoin: true, Description: "Shows one task in full, with its dependencies and any result."}, c.getTask),
		agents.NewTool(agents.ToolSpec{Name: "TaskList", Concurrent: true, Rejoin: true, Description: "Lists the shared tasks and those of current runs, unfinished ones first: " +
			"id, status, subject, owner and what blocks each."}, c.listTasks),
		agents.NewTool(agents.ToolSpec{Name: "TodoWrite", Rejoin: true, Description: "Replaces your own checklist, which others see on the shared list as tasks of yours. " +
			"Use it to keep track of work with many steps."}, c.writeTodos),
		c.taskRunTool(),
		c.taskOutputTool(),
		c.taskStopTool(),
	}
}

func (c Caller) createTask(ctx context.Context, call agents.Call, in taskCreateInput) (string, error) {
	task, err := ask(ctx, c, protocol.CreateTask, protocol.TaskEdit{
		From: c.Address, Call: call.ID, Subject: &in.Subject, Description: &in.Description, ActiveForm: &in.ActiveForm, Metadata: in.Metadata,
		AddBlockedBy: taskNames(in.BlockedBy), Type: &in.Type, Model: &in.Model, Command: in.Command, Check: in.Check,
	})
	return "Created task " + taskLine(task), err
}

func (c Caller) updateTask(ctx context.Context, call agents.Call, in taskUpdateInput) (string, error) {
	task, err := ask(ctx, c, protocol.UpdateTask, protocol.TaskEdit{
		From: c.Address, Call: call.ID, ID: string(in.TaskID), Status: in.Status, Owner: in.Owner,
		Subject: in.Subject, Description: in.Description, ActiveForm: in.ActiveForm, Metadata: in.Metadata,
		AddBlocks: taskNames(in.AddBlocks), AddBlockedBy: taskNames(in.AddBlockedBy), RemoveBlockedBy: taskNames(in.RemoveBlockedBy),
		Type: in.Type, Model: in.Model, Command: in.Command, Check: in.Check,
	})
	return "Updated task " + taskLine(task), err
}

func (c Caller) writeTodos(ctx context.Context, _ agents.Call, in todoInput) (string, error) {
	tasks, err := ask(ctx, c, protocol.WriteTodos, protocol.TodoRequest{From: c.Address, Todos: in.Todos})
	return cmp.Or(taskLines(tasks), "You have no todos now."), err
}

func (c Caller) getTask(ctx context.Context, _ agents.Call, in taskGetInput) (string, error) {
	task, err := ask(ctx, c, protocol.GetTask, string(in.TaskID))
	lines := []string{taskLine(task)}
	for _, field := range task.Details() {
		lines = append(lines, field.Name+":", agents.Quote(field.Text))
	}
	return strings.Join(lines, "\n"), err
}

func (c Caller) listTasks(ctx context.Context, _ agents.Call, in taskListInput) (string, error) {
	tasks, err := ask(ctx, c, protocol.ListTasks, protocol.ListRequest{})
	if err != nil {
		return "", err
	}
	lines := map[bool][]string{}
	for _, task := range tasks {
		lines[task.Done] = append(lines[task.Done], taskLine(task))
	}
	return page(slices.Concat(lines[false], lines[true]), in.Cursor, "No task is listed.")
}

func taskLines(tasks []protocol.ListedTask) string {
	lines := make([]string, len(tasks))
	for i, task := range tasks {
		lines[i] = taskLine(task)
	}
	return strings.Join(lines, "\n")
}

// taskLine quotes what others wrote, so that it stays on its line.
func taskLine(task protocol.ListedTask) string {
	line := fmt.Sprintf("%q [%s] %q", task.ID, task.Status, task.Subject)
	if task.Owner != "" && task.Owner != task.ID {
		line += fmt.Sprintf(", owner %q", task.Owner)
	}
	if blockers := task.BlockedBy; len(blockers) > 0 {
		line += fmt.Sprintf(", blocked by %q", blockers[:min(blockersPerTask, len(blockers))])
		if more := len(blockers) - blockersPerTask; more > 0 {
			line += fmt.Sprintf(" and %d more", more)
		}
	}
	if task.Note != "" {
		line += ": " + strings.Join(strings.Fields(task.Note), " ")
	}
	return line
}
