package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"coppice/internal/proc"
	"coppice/worktree/internal/git"
)

// maxChangedPaths is the most that COPPICE_CHANGED_PATHS holds; systems limit the environment.
const maxChangedPaths = 32 << 10

// key is equal for gates that test alike. It leaves out what tells only where a command was typed.
func (g Gate) key() string {
	env := map[string]string{}
	for _, variable := range proc.Without(g.Env, "PWD", "OLDPWD", "SHLVL", "_") {
		name, _, _ := strings.Cut(variable, "=")
		env[name] = variable
	}
	settings := fmt.Sprintf("%q %d %q %q", g.Command, g.Timeout, g.Setup, g.Regenerate)
	return digest(append(slices.Sorted(maps.Values(env)), settings)...)
}

// trial is all that one run of the gate is given, and who waits for it.
type trial struct {
	commit, tree string
	changed      []string
	entries      []*entry
}

// gateRun is the result of a trial.
type gateRun struct {
	green   bool
	inSetup bool // it failed before the gate's command
	detail  string
	log     string
	at      time.Time
}

func (r gateRun) outcome(verdict Verdict) Outcome {
	return Outcome{Verdict: verdict, Detail: r.detail, Log: r.log}
}

func (b *batch) testStack(s *stack, fresh bool) (gateRun, error) {
	return b.test(trial{commit: s.top().commit, tree: s.top().tree, changed: editedPaths(s.edits), entries: s.entries}, fresh)
}

// testTarget tests the tip alone. A gate that tests only what changed would
// pass it unseen, so it is told the paths of the suspect that the tip has.
func (b *batch) testTarget(suspect *entry, fresh bool) (gateRun, error) {
	tree, err := b.user.git.TreeOf(b.ctx, b.tip)
	if err != nil {
		return gateRun{}, err
	}
	if !fresh && b.knownGreen(tree) && !b.gateSelects() {
		return gateRun{green: true}, nil
	}
	existing := slices.DeleteFunc(slices.Clone(suspect.layer.edits), func(e git.Edit) bool { return e.Old == git.Entry{} })
	return b.test(trial{commit: b.tip, tree: tree, changed: editedPaths(existing), entries: []*entry{suspect}}, fresh)
}

// knownGreen reports whether tree passed lately, whatever it was told had changed.
func (b *batch) knownGreen(tree string) bool {
	run, ok := b.verdicts.get(digest(b.entries[0].gateKey, tree))
	return ok && run.green && b.started.Sub(run.at) < healthLasts
}

// healthLasts bounds how long a pass clears the target, since what lies outside the tree can break it.
const healthLasts = 10 * time.Minute

// test returns the verdict on a trial, remembered unless fresh is set.
func (b *batch) test(t trial, fresh bool) (run gateRun, err error) {
	gateKey := b.entries[0].gateKey
	key := digest(append([]string{gateKey, t.tree, b.tip}, t.changed...)...)
	run, remembered := b.verdicts.get(key)
	expired := t.commit == b.tip && b.started.Sub(run.at) >= healthLasts
	if fresh || !remembered || expired {
		if run, err = b.runGate(t); err != nil {
			return run, err
		}
		b.verdicts.put(key, run)
		b.verdicts.put(digest(gateKey, t.tree), run)
	}
	if redLog, wasRed := b.redLogs[t.tree]; !run.green {
		b.redLogs[t.tree] = run.log
	} else if wasRed && (fresh || !b.gateSelects()) {
		delete(b.redLogs, t.tree)
		b.report(t.entries, Progress{Kind: Flaked, Text: "the gate failed and then passed on the same files", Log: redLog})
	}
	return run, nil
}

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
		return b.inGateSlot(ctx, t.commit, t.entries, log, func(slot *Slot) error { return b.execute(ctx, slot, t, log) })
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
	news.Kind = GatePassed
	if failed {
		_, run.inSetup = errors.AsType[*SetupError](err)
		run.detail, news.Kind, news.Text = excerpt(output), GateFailedRun, headline
	}
	b.report(t.entries, news)
	return run, nil
}

// describeFailure tells a command of the user's that failed from trouble of our own.
func (b *batch) describeFailure(what string, err error) (headline string, failed bool) {
	if _, ok := errors.AsType[*SetupError](err); ok {
		return "setup failed before " + what, true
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
	slot, err := b.pool.acquireGate(ctx, Lease{Commit: commit, Env: b.gate.Env, Setup: b.gate.Setup, Log: log, Waiting: note})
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

func (b *batch) execute(ctx context.Context, slot *Slot, t trial, log io.Writer) error {
	var lines strings.Builder
	for _, file := range t.changed {
		if strings.Contains(file, "\n") {
			file = strconv.Quote(file)
		}
		lines.WriteString(file + "\n")
	}
	list := filepath.Join(slot.TempDir(), "coppice-changed")
	if err := os.WriteFile(list, []byte(lines.String()), 0o600); err != nil {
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
	return proc.Run(ctx, slot, command)
}
