package tasklist

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"slices"
	"strings"
	"testing"
	"time"

	"coppice/agents"
	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// fixture is a list on a real store, beside one run called r and one session.
type fixture struct {
	t       *testing.T
	server  *messaging.Server
	list    *List
	tasks   []protocol.RunTask
	session record.Session
	told    []record.Address
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	server, err := messaging.StartServer(t.TempDir(), log.New(io.Discard, "", 0))
	f := &fixture{t: t, server: server, session: record.Session{Name: "ann", Address: record.SessionAddress("ANN"), Live: true}}
	f.succeeds(err)
	t.Cleanup(server.Close)
	f.open()
	t.Cleanup(func() { f.list.Bus.Close() })
	return f
}

func (f *fixture) open() {
	bus, err := f.server.Connect()
	f.succeeds(err)
	f.list, err = Open(f.t.Context(), Options{Bus: bus, Runs: f, Post: f, CheckModel: agents.Models{}.CheckModel, Abort: func(err error) { f.t.Error(err) }})
	f.succeeds(err)
	f.succeeds(f.list.Serve(f.t.Context()))
}

func (f *fixture) restart() {
	f.list.Bus.Close()
	f.open()
}

func (f *fixture) Header(id string) (record.Run, error) {
	return map[string]record.Run{"r": {ID: "r", Status: record.Running}}[id], nil
}

func (f *fixture) CurrentRuns() ([]string, error) { return []string{"r"}, nil }

func (f *fixture) Tasks(context.Context, string) ([]protocol.RunTask, error) {
	return slices.Clone(f.tasks), nil
}

func (f *fixture) Sessions() []record.Session { return []record.Session{f.session} }

func (f *fixture) Tell(_ context.Context, to record.Address, _, _ string) error {
	f.told = append(f.told, to)
	return nil
}

// meanwhile changes the world around the list, between two requests.
func (f *fixture) meanwhile(change func()) {
	f.list.mu.Lock()
	defer f.list.mu.Unlock()
	change()
}

func (f *fixture) start(spec record.Spec) record.Address {
	ref := record.TaskRef{Run: "r", Task: len(f.tasks)}
	f.meanwhile(func() {
		f.tasks = append(f.tasks, protocol.RunTask{Party: record.AgentOf(ref, spec.ID), Spec: spec, State: record.State{Status: record.Running}})
	})
	return ref.Address()
}

func (f *fixture) agent(id string) record.Address {
	return f.start(record.Spec{ID: id, Prompt: "Work"})
}

func (f *fixture) becomes(agent record.Address, state record.State) {
	ref, _ := agent.Task()
	f.meanwhile(func() { f.tasks[ref.Task].State = state })
}

func (f *fixture) rejoin() { f.meanwhile(func() { f.session.Joined = time.Now() }) }

func send[Request, Reply any](f *fixture, to messaging.Endpoint[Request, Reply], request Request) (Reply, error) {
	return to.Call(f.t.Context(), f.list.Bus, request)
}

func (f *fixture) create(from record.Address, subject string, blockedBy ...string) {
	f.t.Helper()
	_, err := send(f, protocol.CreateTask, protocol.TaskEdit{From: from, Call: rand.Text(), Subject: &subject, AddBlockedBy: blockedBy})
	f.succeeds(err)
}

func (f *fixture) update(from record.Address, id string, edit protocol.TaskEdit) error {
	edit.From, edit.ID, edit.Call = from, id, rand.Text()
	_, err := send(f, protocol.UpdateTask, edit)
	return err
}

func (f *fixture) set(from record.Address, id string, status record.Status) error {
	return f.update(from, id, protocol.TaskEdit{Status: status})
}

// shows compares the entries, each as its number, status, owner and blockers.
func (f *fixture) shows(want ...string) {
	f.t.Helper()
	rows, err := send(f, protocol.ListTasks, protocol.ListRequest{})
	f.succeeds(err)
	var got []string
	for _, row := range rows {
		if row.ID != row.Task {
			got = append(got, strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %s", row.ID, row.Status, row.Owner, strings.Join(row.BlockedBy, " "))), " "))
		}
	}
	if !slices.Equal(got, want) {
		f.t.Fatalf("the list is %q, want %q", got, want)
	}
}

func (f *fixture) succeeds(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) refuses(err error, why string) {
	f.t.Helper()
	if err == nil || !strings.Contains(err.Error(), why) {
		f.t.Fatalf("got %v, want a refusal with %q", err, why)
	}
}
