package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/loop"
	"coppice/agents/internal/tool"
	"coppice/internal/proc"
)

const (
	maxRunning = 16
	// endingBytes of a command's output come with the news of its end.
	endingBytes = 4_000
)

var errStopped = errors.New("it was stopped")

// Background holds an agent's commands that run beside its turns.
type Background struct {
	events *loop.Events
	// patience is how long a model that has finished waits for a command before it is asked whether it means to.
	patience time.Duration
	// earlier are the ids that the transcript had before.
	earlier []string

	mu   sync.Mutex
	jobs []*job
}

// job is one command. Background.mu guards the fields below done.
type job struct {
	id, command string
	watched     bool // a Monitor's
	output      capture
	stop        context.CancelCauseFunc
	done        chan struct{}

	// ending says how it ended, and text is then its output.
	ending, text string
	// readers counts the calls that are about to show its end.
	readers int
	// lingered is set once the finished model has waited for it, and release ends such a wait.
	lingered bool
	release  func()
}

// NewBackground returns a Background that has no command, given the ids of those that the transcript began.
func NewBackground(events *loop.Events, earlier []string, patience time.Duration) *Background {
	return &Background{events: events, patience: patience, earlier: earlier}
}

// Gone tells of the earlier commands. Each notice has the id of the command's
// ending, so that it enters the transcript only if that has not.
func (b *Background) Gone() (notices []loop.Input) {
	for _, id := range b.earlier {
		notices = append(notices, notice(id, "ended", "is gone: it was killed when your work was last interrupted or ended, "+
			"and how far it came is unknown. Start it again if you still need it.", ""))
	}
	return notices
}

func notice(id, event, words, output string) loop.Input {
	text := fmt.Sprintf("[Notice from Coppice]\nThe background command %s %s", id, words)
	if output != "" {
		text += "\n" + chat.Quote(output)
	}
	return loop.Input{ID: id + " " + event, Text: text}
}

// start runs a command in a copy of the shell, to which it leaves nothing.
func (b *Background) start(ctx context.Context, s Shell, call tool.Call, c Command, watched bool) (tool.Output, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if strings.TrimSpace(c.Text) == "" {
		return tool.Output{}, errors.New("command is empty")
	}
	if len(b.running()) >= maxRunning {
		return tool.Output{}, fmt.Errorf("%d commands run in the background, which is the limit; stop one with TaskStop.%s", maxRunning, b.listRunning())
	}
	output, err := newCapture(s.workspace.TempDir())
	if err != nil {
		return tool.Output{}, err
	}
	ctx, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	j := &job{command: c.Text, watched: watched, output: output, stop: stop, done: make(chan struct{}), release: func() {}}
	b.jobs, c.output = append(b.jobs, j), &output
	j.id = fmt.Sprintf("bash.%d", len(b.earlier)+len(b.jobs))
	next := "You will be told when it ends, so do not poll; to wait for that, reply without a tool call."
	var lines *monitor
	if watched {
		j.id, j.lingered, j.release = fmt.Sprintf("monitor.%d", len(b.earlier)+len(b.jobs)), true, b.events.Hold()
		lines = &monitor{id: j.id, events: b.events, stop: stop}
		c.watcher, next = lines, "Its lines will come between your turns; to wait for them, reply without a tool call. Stop it before you give your report."
	}
	go func() {
		remark, err := s.Run(ctx, call, c)
		_, _ = output.file.WriteString(remark) // it only explains a failure
		if watched {
			err = lines.finish(err)
		}
		b.ended(j, err, c.Timeout)
	}()
	text := fmt.Sprintf("Started %s in the background, for at most %v. Its output goes to %s. %s", j.id, c.Timeout, output.file.Name(), next)
	return tool.Output{Text: text, Background: j.id}, nil
}

func (b *Background) ended(j *job, err error, timeout time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	j.stop(nil)
	j.ending, j.text = describeEnding(err, timeout), j.output.show()
	j.output.close()
	shown := chat.Clip(j.text, endingBytes)
	// A monitor's lines have been told; only a failure needs what else it printed.
	if _, failed := errors.AsType[*proc.ExitError](err); j.readers > 0 || j.watched && !failed {
		shown = ""
	}
	b.events.Post(notice(j.id, "ended", "has ended: "+j.ending+".", shown))
	j.release()
	close(j.done)
}

func describeEnding(err error, timeout time.Duration) string {
	switch exit, exited := errors.AsType[*proc.ExitError](err); {
	case err == nil:
		return "exit code 0"
	case exited:
		return fmt.Sprintf("exit code %d", exit.Code)
	case errors.Is(err, proc.ErrTimeout):
		return fmt.Sprintf("it timed out after %v and was killed", timeout)
	}
	return err.Error()
}

// Linger is for when the model has finished, and reports whether it is to listen
// once more. It may be waiting for a test, or have forgotten a server, so each
// command holds it for a while, and then asks it which.
func (b *Background) Linger() (listen bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, j := range b.jobs {
		if j.lingered {
			continue
		}
		if j.lingered, listen = true, true; j.ending == "" {
			j.release = b.holdFor(j)
		}
	}
	return listen
}

func (b *Background) holdFor(j *job) (release func()) {
	unhold := b.events.Hold()
	timer := time.AfterFunc(b.patience, func() {
		b.events.Post(notice(j.id, "lingers "+time.Now().String(), "still runs. If you need its result, wait for it with TaskOutput. "+
			"Otherwise give your report again, and it will be stopped.", ""))
		unhold()
	})
	return func() {
		timer.Stop()
		unhold()
	}
}

// Close kills what still runs, and returns when that is gone.
func (b *Background) Close() {
	b.mu.Lock()
	running := b.running()
	b.mu.Unlock()
	for _, j := range running {
		j.stop(errStopped)
	}
	for _, j := range running {
		<-j.done
	}
}

// Running returns the ids of the commands that have not ended.
func (b *Background) Running() (ids []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, j := range b.running() {
		ids = append(ids, j.id)
	}
	return ids
}

// running and listRunning need b.mu.
func (b *Background) running() []*job {
	return slices.DeleteFunc(slices.Clone(b.jobs), func(j *job) bool { return j.ending != "" })
}

func (b *Background) listRunning() (list string) {
	for _, j := range b.running() {
		list += fmt.Sprintf("\n%s runs %.80q", j.id, j.command)
	}
	return list
}
