package display

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"coppice/orchestrator"
)

const redrawEvery = 250 * time.Millisecond

// Progress follows a run. It prints a line for each event, and on a terminal
// keeps a panel of the agents at work below them.
type Progress struct {
	out  *os.File
	live bool
	stop chan struct{}

	mu        sync.Mutex
	run       orchestrator.Run
	reported  map[string]orchestrator.Status
	notices   int
	panelRows int
	closed    bool
	announced map[string]bool // inbox entries
	// While a prompt is up, events are held.
	prompting bool
	held      []string
}

// NewProgress starts a display, which the caller closes.
func NewProgress(out *os.File) *Progress {
	p := &Progress{
		out: out, stop: make(chan struct{}), reported: map[string]orchestrator.Status{}, announced: map[string]bool{},
		live: term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb",
	}
	if p.live {
		go p.keepTime()
	}
	return p
}

func (p *Progress) keepTime() {
	ticker := time.NewTicker(redrawEvery)
	defer ticker.Stop()
	for {
		select {
		case <-p.stop:
			return
		case <-ticker.C:
			p.mu.Lock()
			p.draw(nil)
			p.mu.Unlock()
		}
	}
}

// Update shows the run as it is now.
func (p *Progress) Update(run orchestrator.Run) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var events []string
	if p.run.ID == "" {
		events = append(events, fmt.Sprintf("run %s on %s: %s", run.ID, run.Target, run.Title))
	}
	for _, notice := range run.Notices[p.notices:] {
		events = append(events, "note     "+notice)
	}
	for _, task := range run.Tasks {
		if event := p.eventOf(task); event != "" {
			events = append(events, event)
		}
	}
	for _, entry := range run.Inbox {
		if !p.announced[entry.ID] && !p.live {
			events = append(events, fmt.Sprintf("inbox    %s from %s: %s; see `coppice inbox`", entry.Kind, entry.Agent, firstLine(entry.Text)))
		}
		p.announced[entry.ID] = true
	}
	p.run, p.notices = run, len(run.Notices)
	p.draw(events)
}

func (p *Progress) eventOf(task orchestrator.Task) string {
	if p.reported[task.ID] == task.Status {
		return ""
	}
	p.reported[task.ID] = task.Status
	switch {
	case task.Status.Final():
		return fmt.Sprintf("%-8s %s: %s", task.Status, label(task), outcome(task))
	case p.live || task.Status == orchestrator.Pending:
		return ""
	default:
		return fmt.Sprintf("%-8s %s", task.Status, label(task))
	}
}

func label(task orchestrator.Task) string {
	if task.Type == "" || task.Type == task.ID {
		return task.ID
	}
	return task.ID + " (" + task.Type + ")"
}

// draw replaces the panel with the events and a new panel, in one write.
func (p *Progress) draw(events []string) {
	p.held, events = append(p.held, events...), nil
	if !p.prompting {
		p.held, events = nil, p.held
	}
	var frame strings.Builder
	if p.panelRows > 0 {
		frame.WriteString("\r" + ansi.CursorUp(p.panelRows) + ansi.EraseScreenBelow)
	}
	for _, event := range events {
		frame.WriteString(line(event) + "\n")
	}
	p.panelRows = 0
	if p.live && !p.closed && !p.prompting && p.run.Status == orchestrator.Running {
		width, height, err := term.GetSize(int(p.out.Fd()))
		if err != nil || width == 0 {
			width, height = 80, 24
		}
		for _, row := range panel(p.run, max(1, height-6), width) {
			frame.WriteString(ansi.Truncate(row, width-1, "…") + "\n") // a wrapped row could not be erased
			p.panelRows++
		}
	}
	fmt.Fprint(p.out, frame.String())
}

// Prompt shows text in place of the panel, and nothing else until Resume.
func (p *Progress) Prompt(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.prompting = true
		p.draw(nil)
		fmt.Fprint(p.out, text)
	}
}

// Resume shows what happened during a prompt, and the panel again.
func (p *Progress) Resume() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.prompting = false
	p.draw(nil)
}

// Close removes the panel.
func (p *Progress) Close() {
	close(p.stop)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed, p.prompting = true, false
	p.draw(nil)
}

// panel has a row for each agent at work, up to room, then the queue and the totals.
func panel(run orchestrator.Run, room, width int) []string {
	byStatus := groupByStatus(run)
	running, queued := slices.Concat(byStatus[orchestrator.Waiting], byStatus[orchestrator.Running]), byStatus[orchestrator.Queued]
	var text strings.Builder
	table := NewTable(&text)
	for _, task := range running[:min(len(running), room)] {
		table.Row("  "+ansi.Truncate(line(label(task)), min(48, max(8, width/2-4)), "…"), elapsed(task.Started, time.Time{}), task.Activity)
	}
	if len(running) > room {
		table.Row(fmt.Sprintf("  and %d more", len(running)-room))
	}
	if len(queued) > 0 {
		table.Row("  queue", count(len(queued), "change"), queued[0].ID+": "+queued[0].Activity)
	}
	table.Flush("")
	return strings.Split("\n"+text.String()+"  "+totals(run), "\n")
}
