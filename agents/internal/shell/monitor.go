package shell

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"coppice/agents/internal/loop"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/tool"
)

const (
	defaultMonitorTimeout = 5 * time.Minute
	maxMonitorTimeout     = 30 * time.Minute
	// Lines that come within batchTime of one another cost the model one turn.
	batchTime       = 200 * time.Millisecond
	maxLineBytes    = 2_000
	maxMonitorLines = 500
	maxMonitorBytes = 64 << 10
)

var errTooManyLines = fmt.Errorf("it printed more than %d lines or %d KiB, and was stopped; filter its output, as with grep --line-buffered",
	maxMonitorLines, maxMonitorBytes>>10)

var monitorSpec = tool.Spec{
	Name: "Monitor", Rare: true, Command: "command",
	Description: "Runs a shell command in the background, and tells you each line of its standard output as it comes. " +
		"Have it print only what you would act on: one that floods is stopped. You do not finish while it runs; TaskStop ends it.",
}

type monitorInput struct {
	Command     string `json:"command"`
	Description string `json:"description,omitempty" jsonschema:"What is watched, in a few words"`
	Timeout     int64  `json:"timeout_ms,omitempty" jsonschema:"300000 by default and 1800000 at most"`
}

// MonitorTool returns the Monitor tool.
func (s *Shell) MonitorTool() tool.Tool {
	return tool.New(monitorSpec, permission.Harmless, func(ctx context.Context, call tool.Call, in monitorInput) (tool.Output, error) {
		timeout := bounded(in.Timeout, defaultMonitorTimeout, maxMonitorTimeout)
		return s.Background.start(ctx, *s, call, Command{Text: in.Command, Timeout: timeout}, true)
	})
}

// monitor turns what a command prints into events.
type monitor struct {
	id     string
	events *loop.Events
	stop   context.CancelCauseFunc

	mu           sync.Mutex
	partial      []byte
	batch        []string
	lines, bytes int
	flooded      bool
}

func (m *monitor) Write(p []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for piece := range bytes.Lines(p) {
		if m.flooded {
			break
		}
		text, whole := bytes.CutSuffix(piece, []byte("\n"))
		if m.partial = append(m.partial, text[:min(len(text), maxLineBytes+1-len(m.partial))]...); whole {
			m.endLine()
		}
	}
	return len(p), nil
}

func (m *monitor) endLine() {
	line := strings.TrimSuffix(string(m.partial), "\r")
	if m.partial = m.partial[:0]; len(line) > maxLineBytes {
		line = line[:maxLineBytes] + " […]"
	}
	switch {
	case strings.TrimSpace(line) == "":
	case m.lines == maxMonitorLines || m.bytes+len(line) > maxMonitorBytes:
		m.flooded = true
		m.stop(errTooManyLines)
	default:
		if m.batch, m.lines, m.bytes = append(m.batch, line), m.lines+1, m.bytes+len(line); len(m.batch) == 1 {
			time.AfterFunc(batchTime, m.flush)
		}
	}
}

func (m *monitor) flush() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.batch) > 0 {
		m.events.Post(notice(m.id, "line "+strconv.Itoa(m.lines), "printed:", strings.Join(m.batch, "\n")))
		m.batch = nil
	}
}

// finish tells the last lines, and returns why the command ended. A flood can be over before it is stopped.
func (m *monitor) finish(err error) error {
	m.mu.Lock()
	if m.endLine(); m.flooded {
		err = errTooManyLines
	}
	m.mu.Unlock()
	m.flush()
	return err
}
