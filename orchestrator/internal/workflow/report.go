package workflow

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const reportRules = `Each failure goes back to the agent of the task that you name. When they have finished, you get your files back on top of their work, ` +
	`and test again. They cannot see your files, so say all that it takes to reproduce a failure. Your own change lands only with a report that has no failure, ` +
	`so write the tests yourself: any agent that you start can only read.`

// Report is the document of a task that tests the work of others.
type Report struct {
	Ran      []string  `json:"ran" jsonschema:"The test commands that you ran."`
	Failures []Failure `json:"failures" jsonschema:"Empty if all passed."`
}

// Failure is a test that another task's work does not pass.
type Failure struct {
	Task      string `json:"task" jsonschema:"The id of the task that must mend it."`
	Reproduce string `json:"reproduce" jsonschema:"The call or command, with its input."`
	Expected  string `json:"expected"`
	Actual    string `json:"actual"`
}

// ByTask returns the failures as text, for each of the tasks of group that has some.
// A failure may name its task with or without the group.
func (r Report) ByTask(group string, tasks []string) (map[string]string, error) {
	if len(r.Ran) == 0 || blank(r.Ran...) {
		return nil, errors.New("it names no command that was run")
	}
	failures := map[string]string{}
	for _, f := range r.Failures {
		at := slices.IndexFunc(tasks, func(id string) bool { return id == f.Task || id == group+"/"+f.Task })
		switch {
		case at < 0:
			return nil, fmt.Errorf("a failure cannot go to %.80q; name one of %.2000s", f.Task, strings.Join(tasks, ", "))
		case blank(f.Reproduce) || f.Expected == f.Actual:
			return nil, fmt.Errorf("a failure for %s must say how to reproduce it, and how the result differs from what was expected", f.Task)
		}
		failures[tasks[at]] += fmt.Sprintf("Reproduce: %s\nExpected: %s\nActual: %s\n\n", f.Reproduce, f.Expected, f.Actual)
	}
	return failures, nil
}
