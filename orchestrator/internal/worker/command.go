package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"coppice/agents"
	"coppice/internal/proc"
)

const (
	// detailBytes of a failed command's output go in the task's status.
	detailBytes = 4 << 10
	// A command's log holds its first liveBytes as they come, and then lateBytes from the rest.
	liveBytes = 1 << 20
	lateBytes = 64 << 10
)

// shell runs one of the task's commands in the slot, and returns some of its output.
// If that exits with an error, it returns failure, with the output added to the detail.
func (a *attempt) shell(ctx context.Context, in proc.Launcher, script string, failure setback) (string, error) {
	firstLine, _, _ := strings.Cut(strings.TrimSpace(script), "\n")
	a.tell(firstLine)
	log, detail := a.newCommandLog(ctx, "$ "+strings.TrimSpace(script)+"\n"), proc.NewOutput(detailBytes)
	defer log.Close()
	output := io.MultiWriter(log, detail)
	if a.Spec.Author != nil {
		text, err := a.runtime.RunCommand(ctx, a.agent(), script, a.Spec.Timeout)
		if err == nil || ctx.Err() != nil {
			fmt.Fprintln(output, text)
			return detail.String(), err
		}
		fmt.Fprintln(output, err)
		failure.detail = fmt.Sprintf("%s did not succeed\n%s", failure.detail, detail)
		return "", &failure
	}
	err := proc.Run(ctx, announced{a, in}, proc.Command{Args: proc.Shell(script), Stdout: output, Stderr: output})
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		failure.detail = fmt.Sprintf("%s ended with exit status %d\n%s", failure.detail, exit.Code, detail)
		return "", &failure
	}
	return detail.String(), err
}

// commandLog copies a command's output into the transcript, about once a second.
type commandLog struct {
	store func(text string)

	mu      sync.Mutex
	pending []byte
	live    int
	late    *proc.Output
	timer   *time.Timer
}

func (a *attempt) newCommandLog(ctx context.Context, heading string) *commandLog {
	ctx = context.WithoutCancel(ctx) // a stopped command's last output matters most
	return &commandLog{pending: []byte(heading), late: proc.NewOutput(lateBytes), store: func(text string) {
		if err := a.transcript.Append(ctx, agents.Note(text)); err != nil {
			a.Log.Printf("attempt %s: %v", a.ref.ChangeID(), err)
		}
	}}
}

func (l *commandLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.live >= liveBytes {
		return l.late.Write(p)
	}
	l.pending, l.live = append(l.pending, p...), l.live+len(p)
	if l.timer == nil {
		l.timer = time.AfterFunc(time.Second, func() { l.flush(false) })
	}
	return len(p), nil
}

// Close stores what is left.
func (l *commandLog) Close() { l.flush(true) }

// flush stores whole lines only, until the last time.
func (l *commandLog) flush(last bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timer != nil {
		l.timer.Stop()
		l.timer = nil
	}
	text := string(l.pending)
	if last {
		text, l.pending = text+l.late.String(), nil
	} else {
		whole := strings.LastIndexByte(text, '\n') + 1
		text, l.pending = text[:whole], l.pending[whole:]
	}
	if text != "" {
		l.store(text)
	}
}
