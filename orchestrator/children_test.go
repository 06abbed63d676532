package orchestrator

import (
	"slices"
	"strings"
	"testing"
	"time"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

func TestAnAgentHandsOverAGraph(t *testing.T) {
	t.Parallel()
	s, parent, release := heldAgent(t)
	ctx := t.Context()
	add := func(call string, specs ...record.Spec) ([]string, error) {
		return protocol.AddChildren.Call(ctx, s.bus, protocol.ChildrenRequest{
			Parent: parent, Call: call, Authority: agents.NewAuthority("bypassPermissions", false), Specs: specs,
		})
	}
	task := func(id, command string, needs ...string) record.Spec {
		return record.Spec{ID: id, Subject: id, Command: command, Needs: needs}
	}
	_, err := add("cycle", task("a", "true", "b"), task("b", "true", "a"))
	s.refused(err, "lead back")
	_, err = add("deadlock", task("a", "true", "coordinator"))
	s.refused(err, `needs "coordinator"`)

	for range 2 {
		ids, err := add("graph",
			record.Spec{ID: "reader", Prompt: "Read", Needs: []string{"coordinator"}},
			task("coordinator", "echo printed | tee first"), task("endless", "sleep 600"), task("never", "true", "endless"))
		if s.check(err); !slices.Equal(ids, []string{"reader", "coordinator-2", "endless", "never"}) {
			t.Fatalf("the children are %q", ids)
		}
	}
	reader, err := protocol.AwaitChild.Call(ctx, s.bus, protocol.ChildRequest{Parent: parent, ID: "reader", Wait: time.Hour})
	if s.check(err); !strings.Contains(reader.State.Result, `"coordinator-2": its change landed`) || !strings.Contains(reader.State.Result, "| printed") {
		t.Errorf("the reader's result is %q", reader.State.Result)
	}
	endless, err := protocol.AwaitChild.Call(ctx, s.bus, protocol.ChildRequest{Parent: parent, ID: "endless", Wait: time.Millisecond})
	if s.check(err); endless.State.Status != record.Running {
		t.Errorf("the endless task is %+v", endless)
	}
	_, err = protocol.StopChild.Call(ctx, s.bus, protocol.ChildRequest{Parent: parent, ID: "coordinator"})
	s.refused(err, "started no")
	endless, err = protocol.StopChild.Call(ctx, s.bus, protocol.ChildRequest{Parent: parent, ID: "endless"})
	s.check(err)

	release()
	run, err := s.Wait(ctx, parent.Run, nil)
	if s.check(err); run.Status != Succeeded || endless.State.Status != record.Stopped {
		t.Errorf("the run is %+v", run)
	}
	mail, _, err := record.Mail.Read(ctx, s.bus, string(parent.Address()), 0)
	if s.check(err); len(mail) != 2 || !strings.Contains(run.Result, "Its task has ended") {
		t.Errorf("the parent was sent %+v, and said %q", mail, run.Result)
	}
}
