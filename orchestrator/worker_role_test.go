package orchestrator

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"coppice/agents"
	"coppice/internal/natstest"
	"coppice/messaging"
	"coppice/orchestrator/internal/courier"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// seatPuppet starts a run that holds every change for review, and returns the worker that has its only task.
func seatPuppet(t *testing.T) (*served, *puppet, record.AttemptRef) {
	t.Helper()
	access := messaging.Access{URL: natstest.Start(t, natstest.Options{}).URL(), Project: "shop"}
	s := newServed(t, "COPPICE_NATS_URL="+access.URL, "COPPICE_PROJECT=shop", "COPPICE_WORKER_PARALLEL=0", "COPPICE_PERMISSION_MODE=default").restart()
	p := newPuppets(s, access, 1)[0]
	s.repo.Write("../tasks.yaml", "- {id: parent, prompt: Work}")
	_, err := s.Start(t.Context(), Request{File: "../tasks.yaml", Review: true})
	s.check(err)
	request := protocol.PollRequest{Worker: protocol.Worker{Name: "puppet", Parallel: 1, Lease: time.Hour}, FleetVersion: protocol.FleetVersion}
	for {
		request.Number++
		orders, err := protocol.Poll.Call(t.Context(), p.bus, request)
		if s.check(err); len(orders.Grants) > 0 {
			return s, p, orders.Grants[0].Attempt
		}
	}
}

// awaitChild returns the history of a run once its task number n is stored.
func awaitChild(s *served, run string, n int) record.History {
	s.t.Helper()
	for ; ; time.Sleep(5 * time.Millisecond) {
		h, err := s.history(s.t.Context(), run)
		if s.check(err); len(h.Specs) > n {
			return h
		}
	}
}

func TestAWorkersChildrenHaveOnlyTheirParentsAuthority(t *testing.T) {
	t.Parallel()
	s, p, ref := seatPuppet(t)
	ctx, bypass := t.Context(), agents.NewAuthority("bypassPermissions", false)
	spawn := func(spec record.Spec) {
		spec.Spawn = &record.Spawn{Call: spec.ID, Authority: bypass}
		go func() { _, _ = protocol.Spawn.Call(ctx, p.bus, protocol.SpawnRequest{Parent: ref, Spec: spec}) }() // it waits for the child
	}

	parcel, err := p.upload(ctx, ref)
	s.check(err)
	_, err = protocol.Hand.Call(ctx, p.bus, parcel)
	s.check(err)
	spawn(record.Spec{ID: "landing", Message: "Add a file", Given: &record.Given{Change: p.change}})
	if h := awaitChild(s, ref.Run, 1); h.States[1].Status != record.Waiting || !h.Specs[1].ByModel() {
		t.Errorf("a change that names no paths is %s, and by a model: %t", h.States[1].Status, h.Specs[1].ByModel())
	}

	loose := record.Spec{ID: "agent", Prompt: "Work", Command: "env", Check: "env", Judges: &p.change, Flow: record.Flow{Inputs: []string{"BASH_ENV=file1"}}}
	spawn(loose)
	if got := awaitChild(s, ref.Run, 2).Specs[2]; got.Command+got.Check != "" {
		t.Errorf("a child runs %q and %q as the user", got.Command, got.Check)
	}
	_, err = protocol.AddChildren.Call(ctx, p.bus, protocol.ChildrenRequest{Parent: ref, Call: "tasks", Authority: bypass, Specs: []record.Spec{loose}})
	s.check(err)
	for _, got := range awaitChild(s, ref.Run, 3).Specs[2:] {
		if got.Spawn.Authority.Mode != "default" || got.Author != nil && got.Author.Authority.Mode != "default" || got.Judges != nil || got.Flow.Inputs != nil {
			t.Errorf("the child is %+v, with %+v", got, got.Spawn.Authority)
		}
	}
}

func TestAStoredBundleMakesOnlyItsRunsBranches(t *testing.T) {
	t.Parallel()
	s, p, ref := seatPuppet(t)
	s.repo.Git("branch", "release")
	kept := "coppice/" + ref.Run + "/parent"
	for _, branch := range []string{"release", "new", "coppice/other1/parent", kept} {
		s.check(courier.Bundles.Put(t.Context(), p.bus, fmt.Sprintf("branch.%s.%s.%s", ref.Run, p.change.Commit, branch), bytes.NewReader(p.bundle)))
	}
	s.restart()
	if got := s.repo.Git("for-each-ref", "--format=%(refname:short)", "--points-at", p.change.Commit, "refs/heads"); got != kept {
		t.Errorf("the branches at the bundle's commit are %q, want %s", got, kept)
	}
}

func TestTheClusterCannotDiscardALocalSessionsWork(t *testing.T) {
	t.Parallel()
	s, p, _ := seatPuppet(t)
	session := s.join("local")
	holder := protocol.Holder{Address: session.Address, PID: session.PID}
	lent, err := protocol.EnterWorktree.Call(t.Context(), s.bus, protocol.EnterRequest{Holder: holder, ID: "abcdef", Name: "local", Target: worktree.Target{Branch: "main"}, Env: s.repo.Env})
	s.check(err)
	draft := filepath.Join(lent.Dir, "draft")
	s.check(os.WriteFile(draft, nil, 0o600))
	_, err = protocol.ExitWorktree.Call(t.Context(), p.bus, protocol.ExitRequest{Holder: holder, Call: "call", Action: protocol.Remove, Discard: true})
	s.refused(err, "only sessions in the orchestrator's clone")
	_, err = os.Stat(draft)
	s.check(err)
}
