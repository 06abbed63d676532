package display

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"coppice/orchestrator"
)

const (
	// Past shownPerStatus tasks of one status, a summary only counts the rest.
	shownPerStatus = 30
	shownNotices   = 10
	detailLines    = 12
)

var statusOrder = []orchestrator.Status{
	orchestrator.Landed, orchestrator.Kept, orchestrator.Done, orchestrator.Running, orchestrator.Queued,
	orchestrator.Waiting, orchestrator.Pending, orchestrator.Stopped, orchestrator.Skipped, orchestrator.Failed,
}

// Status is a Summary for someone who has not followed the run, and so has missed its notices.
// The first are shown, since they say how it was started: without a sandbox, say.
func Status(w io.Writer, run orchestrator.Run) {
	for _, notice := range run.Notices[:min(len(run.Notices), shownNotices)] {
		fmt.Fprintln(w, "note:", line(notice))
	}
	if rest := len(run.Notices) - shownNotices; rest > 0 {
		fmt.Fprintf(w, "note: and %d more (--json lists all)\n", rest)
	}
	Summary(w, run)
}

// Summary says what landed, what did not and why, where that work is, and what to type next.
func Summary(w io.Writer, run orchestrator.Run) {
	if run.Result != "" {
		fmt.Fprintf(w, "%s\n\n", Text(strings.TrimSpace(run.Result)))
	}
	fmt.Fprintf(w, "Run %s %s: %s\n", run.ID, run.Status, totals(run))
	byStatus := groupByStatus(run)
	table := NewTable(w)
	for _, status := range statusOrder {
		tasks := byStatus[status]
		for _, task := range tasks[:min(len(tasks), shownPerStatus)] {
			table.Row("  "+string(status), task.ID, outcome(task))
		}
		if rest := len(tasks) - shownPerStatus; rest > 0 {
			table.Row("  "+string(status), fmt.Sprintf("and %d more", rest), "(--json lists all)")
		}
	}
	table.Flush("")
	candidates(w, run.Tasks)
	explain(w, byStatus[orchestrator.Failed])
	whereabouts(w, run)
	nextSteps(w, run, byStatus)
}

func groupByStatus(run orchestrator.Run) map[orchestrator.Status][]orchestrator.Task {
	byStatus := map[orchestrator.Status][]orchestrator.Task{}
	for _, task := range run.Tasks {
		byStatus[task.Status] = append(byStatus[task.Status], task)
	}
	return byStatus
}

func totals(run orchestrator.Run) string {
	counts := map[orchestrator.Status]int{}
	for _, task := range run.Tasks {
		counts[task.Status]++
	}
	var statuses []string
	for _, status := range statusOrder {
		if counts[status] > 0 {
			statuses = append(statuses, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	parts := []string{strings.Join(statuses, ", "), count(run.GateRuns, "gate run"), elapsed(run.Started, run.Ended)}
	if run.Gate == "" {
		parts[1] = "no gate"
	}
	if run.Usage != (orchestrator.Usage{}) {
		parts = append(parts, Cost(run.Summary))
	}
	return strings.Join(parts, " · ")
}

// outcome is a task's state in a few words.
func outcome(task orchestrator.Task) string {
	switch {
	case !task.Status.Final():
		return task.Activity
	case task.Status == orchestrator.Kept && task.Commit == "" && task.Branch != "":
		return "on " + task.Branch
	case task.Status == orchestrator.Landed || task.Status == orchestrator.Kept && task.Commit != "":
		return fmt.Sprintf("%.10s", task.Commit)
	case task.Status == orchestrator.Done && task.Detail == "":
		return "changed nothing"
	}
	text := firstLine(task.Detail)
	if task.Reason != "" {
		text = task.Reason + ": " + strings.TrimPrefix(text, task.Reason+": ")
	}
	if task.Branch != "" {
		text += "; its work is on " + task.Branch
	}
	return text
}

// saysLittle matches a blank line, and a stack frame in Node itself, a dependency or a test framework of the JVM.
var saysLittle = regexp.MustCompile(`^\s*$|^\s+at (.*\bnode(:|_modules/)|(java|jdk|org\.junit)\.)`)

// explain shows the output behind the first few different failures.
func explain(w io.Writer, failed []orchestrator.Task) {
	shown := map[string]bool{}
	for _, task := range failed {
		_, output, _ := strings.Cut(strings.TrimSpace(task.Detail), "\n")
		if output == "" || shown[output] || len(shown) == 5 {
			continue
		}
		shown[output] = true
		lines := strings.Split(Text(output), "\n")
		if len(lines) > detailLines {
			lines = slices.DeleteFunc(lines, saysLittle.MatchString)
		}
		if cut := len(lines) - detailLines; cut > 1 {
			lines = append(append(lines[:detailLines/2:detailLines/2], fmt.Sprintf("[… %d lines …]", cut)), lines[len(lines)-detailLines/2:]...)
		}
		fmt.Fprintf(w, "\n%s:\n    %s\n", line(task.ID), strings.Join(lines, "\n    "))
		if task.GateLog != "" {
			fmt.Fprintf(w, "    The whole log: %s\n", line(task.GateLog))
		}
	}
}

func whereabouts(w io.Writer, run orchestrator.Run) {
	switch {
	case run.PullRequest != "":
		fmt.Fprintf(w, "\nPull request: %s\n", line(run.PullRequest))
	case run.Branch != "":
		fmt.Fprintf(w, "\nThe work is on the branch %s; %s has not moved.\n", line(run.Branch), line(run.Target))
	}
	if len(run.Denied) > 0 {
		fmt.Fprintln(w, "\nSome calls needed approval, and did not get it. These rules would allow them:")
		for _, rule := range run.Denied {
			fmt.Fprintln(w, "  --allow", line(quote(rule)))
		}
	}
	if run.Gate == "" {
		fmt.Fprintln(w, "\nNo gate is set, so changes land untested. `coppice init` proposes one.")
	}
}

func nextSteps(w io.Writer, run orchestrator.Run, byStatus map[orchestrator.Status][]orchestrator.Task) {
	var steps [][2]string
	if len(run.Inbox) > 0 {
		steps = append(steps, [2]string{"coppice inbox", "see what waits for you"})
	}
	switch run.Status {
	case orchestrator.Running:
		steps = append(steps, [2]string{"coppice wait " + run.ID, "follow it"})
	case orchestrator.Succeeded:
		if run.Branch != "" && run.PullRequest == "" {
			steps = append(steps, [2]string{"coppice land " + quote(run.Branch) + " --land merge", "put it on " + run.Target})
		} else if len(byStatus[orchestrator.Landed]) > 0 {
			steps = append(steps, [2]string{"git log -p --grep 'Coppice-Run: " + run.ID + "' " + quote(run.Target), "read what landed"})
		}
	default:
		if failed := byStatus[orchestrator.Failed]; len(failed) > 0 {
			name := quote(run.ID + "/" + failed[0].ID)
			if failed[0].ID != failed[0].Branch { // nothing runs for a branch under `land`
				steps = append(steps, [2]string{"coppice logs " + name, "see what it did"})
			}
			if failed[0].Branch != "" {
				steps = append(steps, [2]string{"coppice diff " + name, "see its change"})
			}
		}
		steps = append(steps, [2]string{"coppice resume " + run.ID, "carry on what did not succeed"})
	}
	if len(steps) == 0 {
		return
	}
	fmt.Fprintln(w, "\nNext:")
	table := NewTable(w)
	for _, step := range steps {
		table.Row("  "+step[0], "# "+step[1])
	}
	table.Flush("")
}

func quote(word string) string {
	quoted, err := syntax.Quote(word, syntax.LangBash)
	if err != nil { // a NUL, which no argument can hold
		return word
	}
	return quoted
}

// Plan shows the tasks that a run would have.
func Plan(w io.Writer, tasks []orchestrator.PlannedTask) {
	for _, task := range tasks {
		fmt.Fprintln(w, line(task.ID))
		for _, field := range [][2]string{
			{"needs", strings.Join(task.Needs, ", ")}, {"item", task.Item}, {"paths", strings.Join(task.Paths, ", ")}, {"run", task.Run}, {"prompt", task.Prompt},
			{"agent", task.Agent}, {"model", task.Model}, {"runner", task.Runner}, {"check", task.Check}, {"timeout", task.Timeout}, {"message", task.Message}, {"flow", task.Workflow},
			{"review", task.Review},
		} {
			if field[1] != "" {
				fmt.Fprintf(w, "  %-8s %s\n", field[0]+":", strings.ReplaceAll(Text(strings.TrimSpace(field[1])), "\n", "\n           "))
			}
		}
	}
	fmt.Fprintf(w, "\n%s; nothing was started.\n", count(len(tasks), "task"))
}
