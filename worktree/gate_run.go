package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"coppice/internal/disk"
	"coppice/internal/git"
	"coppice/internal/proc"
)

const (
	// maxChangedPaths is the most that COPPICE_CHANGED_PATHS holds; systems limit the environment.
	maxChangedPaths = 32 << 10
	// minSetupTime is what a cold slot gets however quick its gate is.
	minSetupTime = 30 * time.Minute
)

// runGate is one real execution. Every GateStarted that is not cut short is followed by its result.
func (b *batch) runGate(t trial) (gateRun, error) {
	log, err := b.logs.create()
	if err != nil {
		return gateRun{}, fmt.Errorf("open the gate's log: %w", err)
	}
	b.unblock(t.entries)
	news := Progress{Kind: GateStarted, Log: log.path()}
	if t.commit == b.tip {
		news.Text = "the target by itself"
	}
	b.report(t.entries, news)

	err = b.interruptibly(t.entries, func(ctx context.Context) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if b.until != nil {
			defer context.AfterFunc(b.until, cancel)()
		}
		err := b.try(ctx, t, log)
		return cmp.Or(ctx.Err(), err)
	})
	headline, failed := b.describeFailure("the gate", err)
	if failed {
		fmt.Fprintln(log, logFooter+headline)
	}
	output := log.close()
	if err != nil && !failed {
		return gateRun{}, fmt.Errorf("run the gate: %w", err)
	}
	run := gateRun{green: !failed, log: log.path(), at: time.Now()}
	news.Kind = GateGreen
	if failed {
		_, run.inSetup = errors.AsType[*SetupError](err)
		run.detail, news.Kind, news.Text = excerpt(output), GateRed, headline
	}
	b.report(t.entries, news)
	return run, nil
}

// describeFailure tells a command of the user's that failed from trouble of our own.
func (b *batch) describeFailure(what string, err error) (headline string, failed bool) {
	if _, ok := errors.AsType[*SetupError](err); ok {
		return "setup failed before " + what, true
	}
	if failure, ok := errors.AsType[failedElsewhere](err); ok {
		return string(failure), true
	}
	if _, ours := errors.AsType[*git.Error](err); ours {
		return "", false
	}
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		return what + " ended with " + exit.Error(), true
	}
	return fmt.Sprintf("%s timed out after %s", what, b.gate.Timeout), errors.Is(err, proc.ErrTimeout)
}

// inGateSlot lends use a set-up slot at commit, then ends its processes and drops what it wrote.
func (b *batch) inGateSlot(ctx context.Context, commit string, entries []*entry, log io.Writer, use func(*Slot) error) error {
	note := func(text string) { b.report(entries, Progress{Kind: Note, Text: text}) }
	slot, err := b.acquire(ctx, Lease{
		Commit: commit, Env: b.gate.slotEnv(), Setup: b.gate.Setup, Log: log, Waiting: note, Confine: b.gate.Confine, Strategy: b.gate.Strategy,
	})
	if err != nil {
		return err
	}
	defer func() {
		if err := slot.Discard(context.WithoutCancel(ctx)); err != nil {
			note(err.Error())
		}
	}()
	return use(slot)
}

// acquire takes a setup that hangs for one that failed.
func (b *batch) acquire(ctx context.Context, l Lease) (*Slot, error) {
	if l.Setup.Command == "" || b.gate.Timeout == 0 {
		return b.pool.acquireGate(ctx, l)
	}
	limit := max(b.gate.Timeout, minSetupTime)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, proc.ErrTimeout)
	defer cancel()
	slot, err := b.pool.acquireGate(ctx, l)
	if errors.Is(err, proc.ErrTimeout) {
		fmt.Fprintf(l.Log, "\nsetup timed out after %s\n", limit)
		return nil, &SetupError{Output: err.Error()}
	}
	return slot, err
}

func (b *batch) execute(ctx context.Context, slot *Slot, t trial, log io.Writer) error {
	var lines strings.Builder
	for _, file := range t.changed {
		if strings.Contains(file, "\n") {
			file = strconv.Quote(file)
		}
		lines.WriteString(file + "\n")
	}
	list := filepath.Join(slot.TempDir(), "coppice-changed")
	if err := disk.WriteIn(slot.TempDir(), filepath.Base(list), strings.NewReader(lines.String())); err != nil {
		return err
	}
	command := proc.Command{
		Args: proc.Shell(b.gate.Command), Stdout: log, Stderr: log, Timeout: b.gate.Timeout,
		Env: []string{
			"COPPICE_BASE=" + b.tip, "COPPICE_CHANGED_FILE=" + list,
			"COPPICE_CHANGED_PATHS=" + strings.TrimSuffix(lines.String(), "\n"),
		},
	}
	if lines.Len() > maxChangedPaths {
		command.Unset = []string{"COPPICE_CHANGED_PATHS"}
	}
	return proc.Run(ctx, slot.judge(), command)
}
