package display

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/charmbracelet/x/ansi"

	"coppice/orchestrator"
)

// AddedJob shows a job's schedule in words, and its next three times.
func AddedJob(w io.Writer, job orchestrator.Job) {
	words, more := job.Words, 2
	if job.Once {
		words, more = "once, at the first slot of: "+words, 0
	}
	fmt.Fprintf(w, "Job %s fires %s (%s).\n", job.Name, words, line(job.TZ))
	if job.PausedFor != "" {
		fmt.Fprintf(w, "It is paused: %s.\n", line(job.PausedFor))
	}
	if job.Next == nil {
		return
	}
	later, _ := orchestrator.NextSlots(job.Cron, job.TZ, nil, *job.Next, more) // the daemon has accepted both
	for _, slot := range append([]time.Time{*job.Next}, later...) {
		fmt.Fprintln(w, " ", slot.Format("Mon "+time.RFC3339))
	}
}

// Jobs lists jobs.
func Jobs(w io.Writer, jobs []orchestrator.Job) {
	table := NewTable(w, "NAME", "CRON", "ZONE", "NEXT", "LAST", "BY", "WORK")
	for _, job := range jobs {
		next, last := "-", "-"
		if job.Next != nil {
			next = job.Next.Format(time.RFC3339)
		} else if job.Status != "active" {
			next = job.Status
		}
		if job.Running != "" {
			last = "running " + job.Running
		} else if job.Last != nil {
			last = string(job.Last.Status) + " " + job.Last.Run
		}
		table.Row(job.Name, job.Cron, job.TZ, next, last, job.By, ansi.Truncate(firstLine(cmp.Or(job.File, job.Recipe, job.Goal)), 60, "…"))
	}
	table.Flush("There is no job.")
	for _, job := range jobs {
		if job.Status == "paused" {
			fmt.Fprintf(w, "%s is paused: %s.\n", job.Name, line(job.PausedFor))
		}
	}
}

// Slots lists a job's history.
func Slots(w io.Writer, slots []orchestrator.Slot) {
	table := NewTable(w, "SLOT", "RUN", "STATUS", "DETAIL")
	for _, slot := range slots {
		detail := ansi.Truncate(firstLine(slot.Detail), 120, "…")
		if slot.Trigger != "" {
			detail = "(asked by " + slot.Trigger + ") " + detail
		}
		table.Row(slot.Time.Format(time.RFC3339), cmp.Or(slot.Run, "-"), string(slot.Status), detail)
	}
	table.Flush("The job has had no slot yet.")
}
