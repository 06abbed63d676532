package worktree

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"coppice/internal/git"
	"coppice/internal/proc"
)

func (g Gate) slotEnv() []string {
	if g.SlotEnv != nil {
		return g.SlotEnv
	}
	return g.Env
}

// key is equal for gates that test alike. It leaves out what tells only where a command was typed.
func (g Gate) key() string {
	env := map[string]string{}
	for _, variable := range proc.Without(g.slotEnv(), "PWD", "OLDPWD", "SHLVL", "_") {
		name, _, _ := strings.Cut(variable, "=")
		env[name] = variable
	}
	settings := fmt.Sprintf("%q %d %q %q %q", g.Command, g.Timeout, g.Setup, g.Regenerate, g.Labels)
	if g.Confine != nil {
		settings += fmt.Sprintf(" %q", *g.Confine)
	}
	return git.Digest(append(slices.Sorted(maps.Values(env)), settings)...)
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
	return b.test(s.trial(), fresh)
}

func (s *stack) trial() trial {
	return trial{commit: s.top().commit, tree: s.top().tree, changed: git.Paths(s.edits), entries: s.entries}
}

// testTarget tests the tip alone. A gate that tests only what changed would
// pass it unseen, so it is told the paths of the suspect that the tip has.
func (b *batch) testTarget(suspect *entry, fresh bool) (gateRun, error) {
	tree, err := b.user.git().TreeOf(b.ctx, b.tip)
	if err != nil {
		return gateRun{}, err
	}
	if !fresh && b.knownGreen(tree) && !b.gateSelects() {
		return gateRun{green: true}, nil
	}
	existing := slices.DeleteFunc(slices.Clone(suspect.layer.edits), func(e git.Edit) bool { return e.Old == git.Entry{} })
	return b.test(trial{commit: b.tip, tree: tree, changed: git.Paths(existing), entries: []*entry{suspect}}, fresh)
}

// knownGreen reports whether tree passed lately, whatever it was told had changed.
func (b *batch) knownGreen(tree string) bool {
	run, ok := b.verdicts.get(git.Digest(b.entries[0].gateKey, tree))
	return ok && run.green && b.started.Sub(run.at) < healthLasts
}

// healthLasts bounds how long a pass clears the target, since what lies outside the tree can break it.
const healthLasts = 10 * time.Minute

// test returns the verdict on a trial, remembered unless fresh is set.
func (b *batch) test(t trial, fresh bool) (run gateRun, err error) {
	gateKey := b.entries[0].gateKey
	key := git.Digest(append([]string{gateKey, t.tree, b.tip}, t.changed...)...)
	run, remembered := b.verdicts.get(key)
	expired := t.commit == b.tip && b.started.Sub(run.at) >= healthLasts
	if fresh || !remembered || expired {
		if run, err = b.runGate(t); err != nil {
			return run, err
		}
		b.verdicts.put(key, run)
		b.verdicts.put(git.Digest(gateKey, t.tree), run)
	}
	if redLog, wasRed := b.redLogs[t.tree]; !run.green {
		b.redLogs[t.tree] = run.log
	} else if wasRed && (fresh || !b.gateSelects()) {
		delete(b.redLogs, t.tree)
		b.report(t.entries, Progress{Kind: Flaked, Text: "the gate failed and then passed on the same files", Log: redLog})
	}
	return run, nil
}
