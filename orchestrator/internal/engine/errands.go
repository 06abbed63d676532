package engine

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strings"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// errand is what a worker has been asked to do beside its attempts. done gets one report.
type errand struct {
	protocol.Errand
	done chan protocol.ErrandReport
}

// sendOn has the worker that choose returns carry out the errand that it fills in, in the loop. If there is none, by is nil.
func (e *Engine) sendOn(ctx context.Context, choose func(*protocol.Errand) *member) (by *member, report protocol.ErrandReport, err error) {
	sent := &errand{protocol.Errand{ID: rand.Text()}, make(chan protocol.ErrandReport, 1)}
	by, err = ask(e, func() (*member, error) {
		m := choose(&sent.Errand)
		if m != nil {
			m.errands[sent.ID], m.stirred = sent, true
		}
		return m, nil
	})
	if by == nil {
		return nil, report, err
	}
	select {
	case report = <-sent.done:
		if report.Error != "" {
			err = fmt.Errorf("on %s: %s", report.Worker, report.Error)
		}
		return by, report, err
	case <-ctx.Done():
		e.post(func() {
			delete(by.errands, sent.ID)
			by.stirred = true
		})
		return by, report, context.Cause(ctx)
	}
}

func (e *Engine) errandDone(report protocol.ErrandReport) (protocol.None, error) {
	if m := e.fleet.members[report.Worker]; m != nil && m.errands[report.ID] != nil {
		m.errands[report.ID].done <- report
		delete(m.errands, report.ID)
	}
	return protocol.None{}, nil
}

// peek brings a snapshot of an attempt into the orchestrator's repository.
func (e *Engine) peek(ctx context.Context, ref record.AttemptRef) (worktree.Change, error) {
	var t *task
	var seen worktree.Change
	by, report, err := e.sendOn(ctx, func(errand *protocol.Errand) *member {
		if t = e.leased(ref); t == nil {
			return nil
		}
		errand.Peek, errand.Seen, seen = &ref, t.seat.seen, t.seat.seen
		return t.seat.on
	})
	work := report.Seen.Work
	switch {
	case err != nil:
		return worktree.Change{}, err
	case by == nil || report.Gone:
		return worktree.Change{}, messaging.Refusal("the task has no worktree at the moment")
	case by.own || work.IsZero() || work == seen:
		return work, nil
	}
	defer e.discard(report.Seen.Bundle())
	if err := e.takeIn(ctx, e.repo, report.Seen, worktree.Target{}); err != nil {
		return worktree.Change{}, err
	}
	e.post(func() { t.seat.seen = work })
	return work, nil
}

// judge runs a run's gates on workers.
type judge struct {
	*Engine
	variables []string
	confine   *worktree.Confinement
}

func (e *Engine) judgeOf(r *run) worktree.Judge {
	if e.fleet == nil || len(r.config.GateLabels) == 0 {
		return nil
	}
	j := judge{Engine: e, variables: r.JobVariables()}
	if r.config.GateSandbox {
		j.confine = r.confine
	}
	return j
}

// Try implements worktree.Judge. A gate whose worker is lost starts again on another.
func (j judge) Try(ctx context.Context, gate worktree.Gate, t worktree.Trial, log io.Writer, note func(string)) (worktree.TrialResult, error) {
	trial := &protocol.TrialErrand{Trial: t, Command: gate.Command, Timeout: gate.Timeout, Setup: gate.Setup, Variables: j.variables, Confine: j.confine}
	for {
		var joined chan struct{}
		by, report, err := j.sendOn(ctx, func(errand *protocol.Errand) *member {
			errand.Trial, joined = trial, j.fleet.joined
			return j.fleet.gatekeeper(gate.Labels)
		})
		if err != nil || by != nil && !report.Gone {
			fmt.Fprintf(log, "coppice: on the worker %s\n%s", report.Worker, report.Log)
			return report.Result, err
		}
		if by != nil {
			continue
		}
		note("the gate waits for a worker that was started with --gates and is labelled " + strings.Join(gate.Labels, ", "))
		select {
		case <-joined:
		case <-ctx.Done():
			return worktree.TrialResult{}, context.Cause(ctx)
		}
	}
}

// gatekeeper returns the worker for a gate, or nil. It prefers the same one each time, whose caches are warm.
func (f *fleet) gatekeeper(labels []string) (best *member) {
	for _, m := range f.members {
		if !m.Gates || m.Draining || !m.present() || !m.has(labels) {
			continue
		}
		if best == nil || m.trials() < best.trials() || m.trials() == best.trials() && m.Name < best.Name {
			best = m
		}
	}
	return best
}

func (m *member) trials() (count int) {
	for _, errand := range m.errands {
		if errand.Trial != nil {
			count++
		}
	}
	return count
}
