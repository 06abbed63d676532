// Package taskfile turns a YAML or JSON task file into validated tasks.
package taskfile

import (
	"io"
	"time"

	"coppice/internal/yamlfile"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/workflow"
)

const (
	maxFileSize = 16 << 20
	maxTasks    = 100_000
	// maxExpanded bounds the text of all tasks together, after each and aliases.
	maxExpanded = 256 << 20
	// maxArgument leaves room under the 128 KiB that Linux allows one argument or variable.
	maxArgument = 120 << 10
)

// Task is one unit of work. It has a Run, a Prompt or both.
type Task struct {
	ID, Run, Prompt, Agent, Model, Runner, Check, Message string
	// Review is the type of agent that judges its change.
	Review string
	// Item and Group, the id that the file gave, are set for a task made by each.
	Item, Group string
	// Needs holds ids of tasks and of groups, each once. A group stands for all
	// its tasks, and no task has a group's id. A group's tasks share the slice.
	Needs []string
	// Paths, unless empty, are the only folders in the task's worktree.
	Paths []string
	// Labels are those that its worker must have.
	Labels []string
	// Timeout is zero when the file gives none.
	Timeout time.Duration
	Line    int
	Flow    record.Flow
	Contest workflow.Contest
}

// Options connects Parse to the repository.
type Options struct {
	// Paths lists the tracked files at the tip. It is called at most once, and
	// only for a file with a glob.
	Paths func() ([]string, error)
	// CheckAgent and CheckModel refuse unknown names. Nil accepts all.
	CheckAgent, CheckModel func(string) error
	CheckReview            func(string) error
	// OnRunner refuses an unknown runner, and reports whether another program would drive the agent, whose models CheckModel does not know.
	OnRunner func(runner, agent string) (bool, error)
	// Only keeps the tasks whose ids match one of these globs, and all that they need.
	Only []string
	// Inputs must be among those that the file declares. EarlierInputs serve where they are, and rank below.
	Inputs, EarlierInputs map[string]string
}

func (o Options) checkRunner(name string) (err error) {
	if o.OnRunner != nil {
		_, err = o.OnRunner(name, "")
	}
	return err
}

// modelCheck is nil where another program judges the model's name.
func (o Options) modelCheck(runner, agent string) func(string) error {
	if o.OnRunner != nil {
		if other, err := o.OnRunner(runner, agent); other || err != nil {
			return nil
		}
	}
	return o.CheckModel
}

// Read returns a task file's bytes, and stops reading at the size limit.
func Read(r io.Reader) ([]byte, error) { return yamlfile.Read(r, maxFileSize) }

// Parse returns the tasks of a file, expanded and in the file's order. Its error
// has a line for each mistake, as "name:line: cause".
func Parse(name string, data []byte, o Options) ([]Task, error) {
	file, err := yamlfile.Parse(name, data, maxFileSize)
	if err != nil {
		return nil, err
	}
	entries := readEntries(file, o)
	if err := file.Err(); err != nil {
		return nil, err
	}
	if err := expand(file, entries, o.Paths); err != nil {
		return nil, err
	}
	g := link(file, entries)
	if err := file.Err(); err != nil {
		return nil, err
	}
	if len(o.Only) > 0 {
		g.keepOnly(o.Only)
	}
	if err := file.Err(); err != nil {
		return nil, err
	}
	var tasks []Task
	for _, e := range entries {
		tasks = append(tasks, e.tasks...)
	}
	return tasks, nil
}
