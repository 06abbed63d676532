package tasklist

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

type edit = protocol.TaskEdit

func TestOneOfManyClaimsWins(t *testing.T) {
	f := newFixture(t)
	var claimants []record.Address
	for i := range 60 {
		claimants = append(claimants, f.agent(fmt.Sprint("a", i)))
	}
	f.create(claimants[0], "Contested")
	winners := make(chan int, len(claimants))
	var all sync.WaitGroup
	for i, claimant := range claimants {
		all.Go(func() {
			owner := new(fmt.Sprint("a", i))
			if f.update(claimant, "1", []edit{{Status: record.InProgress}, {Owner: owner}, {Status: record.InProgress, Owner: owner}}[i%3]) == nil {
				winners <- i
			}
		})
	}
	if all.Wait(); len(winners) != 1 {
		t.Fatalf("%d won", len(winners))
	}
	f.restart()
	if row, err := send(f, protocol.GetTask, "#1"); err != nil || row.Owner != fmt.Sprint("r/a", <-winners) {
		t.Errorf("the task is %+v, %v", row, err)
	}
}

func TestClaimsEndWithTheirOwners(t *testing.T) {
	f := newFixture(t)
	a, b := f.agent("a"), f.agent("b")
	f.create(a, "Work")
	f.succeeds(f.set(b, "1", record.InProgress))
	f.refuses(f.set(a, "1", record.Completed), "already claimed by r/b")
	f.becomes(b, record.State{Status: record.Landed})
	f.restart()
	f.shows("1 pending")
	f.refuses(f.set(b, "1", record.InProgress), "no agent at work")

	f.succeeds(f.set(f.session.Address, "1", record.InProgress))
	listed := protocol.Entry{Party: f.session.Party(), Status: protocol.Online}
	if f.list.Annotate(&listed); listed.Task != "Work" {
		t.Errorf("the directory shows %+v", listed)
	}
	f.rejoin()
	f.shows("1 pending")
	f.succeeds(f.update(a, "1", edit{Owner: new("ann")}))
	if f.shows("1 pending session/ann"); !slices.Equal(f.told, []record.Address{f.session.Address}) {
		t.Errorf("%q were told", f.told)
	}
	f.meanwhile(func() { f.session.Live = false })
	f.shows("1 pending")
	f.refuses(f.update(a, "1", edit{Owner: new("ann")}), "0 agents at work or sessions online")
}

func TestCompletedCountsWhenItHasLanded(t *testing.T) {
	f := newFixture(t)
	a, b := f.agent("a"), f.agent("b")
	f.create(a, "First")
	f.create(a, "Second", "1")
	f.create(a, "Third", "1")
	f.refuses(f.set(a, "2", record.InProgress), "blocked by 1")
	f.succeeds(f.set(a, "1", record.Completed))
	f.succeeds(f.set(a, "2", record.InProgress))
	f.refuses(f.set(b, "3", record.InProgress), "blocked by 1")

	f.becomes(a, record.State{Status: record.Failed})
	f.shows("1 pending", "2 pending 1", "3 pending 1")
	// It is resumed and lands, and mail sets it to work again before anybody looks.
	f.becomes(a, record.State{Status: record.Running, Earlier: []record.Landing{{Commit: "c"}}})
	f.succeeds(f.set(b, "3", record.Completed))
	f.becomes(a, record.State{Status: record.Failed})
	f.becomes(b, record.State{Status: record.Stopped})
	f.restart()
	f.shows("1 completed r/a", "2 pending", "3 pending")
	f.refuses(f.set(f.session.Address, "1", record.InProgress), "already been completed")
	f.succeeds(f.set(f.session.Address, "3", record.InProgress))
}

func TestDependencies(t *testing.T) {
	f := newFixture(t)
	ann := f.session.Address
	x, y := f.start(record.Spec{ID: "each/x", Group: "each"}), f.start(record.Spec{ID: "each/y", Group: "each"})
	f.create(ann, "One", "each")
	f.create(ann, "Two", "1", "r/each/x")
	f.create(ann, "Three", "2")
	f.refuses(f.update(ann, "1", edit{AddBlockedBy: []string{"3"}}), "cycle: 1 is blocked by 3 is blocked by 2 is blocked by 1")
	f.refuses(f.update(ann, "3", edit{AddBlocks: []string{"1"}, Subject: new("Changed")}), "cycle")
	f.refuses(f.update(ann, "3", edit{AddBlocks: []string{"3"}}), "cycle")
	f.refuses(f.update(ann, "3", edit{AddBlockedBy: []string{"3"}}), "cycle")
	f.refuses(f.update(ann, "3", edit{AddBlocks: []string{"each/x"}}), "belongs to its run")
	f.refuses(f.update(ann, "3", edit{AddBlockedBy: []string{"eachh/x"}}), `did you mean "each/x"`)
	f.becomes(x, record.State{Status: record.Landed})
	f.shows("1 pending r/each", "2 pending 1", "3 pending 2")
	f.becomes(y, record.State{Status: record.Done})
	f.succeeds(f.set(ann, "2", record.Deleted))
	f.succeeds(f.update(ann, "1", edit{AddBlocks: []string{"3"}}))
	f.shows("1 pending", "3 pending 1")
	f.succeeds(f.update(ann, "3", edit{RemoveBlockedBy: []string{"1"}}))
	f.shows("1 pending", "3 pending")
}

func TestRepeatedCallsChangeNothing(t *testing.T) {
	f := newFixture(t)
	a := f.agent("a")
	for _, step := range []edit{{Subject: new("Once")}, {ID: "1", Status: record.Completed}, {ID: "1", Status: record.Deleted}} {
		step.From, step.Call = a, "call "+string(step.Status)
		to := protocol.UpdateTask
		if step.ID == "" {
			to = protocol.CreateTask
		}
		for range 2 {
			if row, err := send(f, to, step); err != nil || row.ID != "1" {
				t.Fatalf("%+v gave %+v, %v", step, row, err)
			}
			f.restart()
		}
	}
	f.create(a, "Next")
	f.shows("2 pending")
}

func TestEditsAndLimits(t *testing.T) {
	f := newFixture(t)
	a, b := f.agent("a"), f.agent("b")
	f.create(a, "Work")
	f.succeeds(f.update(a, "1", edit{Metadata: map[string]json.RawMessage{"kept": []byte("[1]"), "dropped": []byte("2")}}))
	f.succeeds(f.update(b, "1", edit{Metadata: map[string]json.RawMessage{"dropped": []byte("null")}}))
	for why, bad := range map[string]edit{
		"needs a subject": {Subject: new(" ")}, "limit is 32768": {Description: new(strings.Repeat("x", maxTextBytes+1))},
		"no status": {Status: "finished"}, "at most 200": {AddBlockedBy: make([]string, maxBlockers+1)},
		"who made it": {Status: record.Deleted}, "sonet": {Model: new("sonet")},
	} {
		f.refuses(f.update(b, "1", bad), why)
	}
	if row, _ := send(f, protocol.GetTask, "1"); row.Subject != "Work" || len(row.Metadata) != 1 || string(row.Metadata["kept"]) != "[1]" {
		t.Errorf("the task is %+v", row)
	}

	f.meanwhile(func() {
		for id := 2; id <= maxEntries; id++ {
			f.list.entries[id], f.list.last = record.Entry{ID: id, Subject: "Filler", Status: record.Pending}, id
		}
	})
	_, err := send(f, protocol.CreateTask, edit{From: a, Call: "one too many", Subject: new("More")})
	f.refuses(err, "the list is full")
	f.succeeds(f.set(f.session.Address, "1", record.Completed))
	f.create(a, "More")
	f.restart()
	f.shows(fmt.Sprint(maxEntries+1, " pending"))
}

func TestTodos(t *testing.T) {
	f := newFixture(t)
	a := f.agent("a")
	write := func(todos ...protocol.Todo) error {
		_, err := send(f, protocol.WriteTodos, protocol.TodoRequest{From: a, Todos: todos})
		return err
	}
	read, fix := protocol.Todo{Content: "Read", Status: record.InProgress}, protocol.Todo{Content: "Fix", Status: record.Pending}
	f.create(a, "No todo")
	f.succeeds(write(read, protocol.Todo{Content: "Dropped", Status: record.Pending}, fix))
	read.Status = record.Completed
	f.succeeds(write(fix, read, protocol.Todo{Content: "Test", Status: record.Pending}))
	f.refuses(write(protocol.Todo{Content: "Odd", Status: record.Deleted}), "no status")
	f.refuses(write(make([]protocol.Todo, maxTodos+1)...), "limit")
	f.shows("1 pending", "2 completed r/a", "4 pending r/a", "5 pending r/a")

	f.becomes(a, record.State{Status: record.Done})
	f.create(f.session.Address, "Waits for a todo", "5")
	_, err := f.list.Collect(t.Context(), protocol.CollectRequest{Before: time.Now().Add(time.Hour)})
	f.succeeds(err)
	f.restart()
	f.shows("1 pending", "5 pending", "6 pending 5")
}

func TestHandover(t *testing.T) {
	f := newFixture(t)
	a, b := f.agent("a"), f.agent("b")
	f.create(a, "Base")
	f.create(a, "On top", "1")
	f.create(a, "Later", "2")
	f.succeeds(f.update(b, "1", edit{Command: new("make")}))
	request := protocol.HandoverRequest{From: a, Call: "first", IDs: []string{"2"}}
	_, err := send(f, protocol.BeginHandover, request)
	f.refuses(err, "blocked by 1")
	request.IDs = []string{"2", "1", "2"}
	_, err = send(f, protocol.BeginHandover, request)
	f.refuses(err, "somebody else wrote")
	f.succeeds(f.update(a, "1", edit{Command: new("make")}))

	// Entries are claimed first, and given back if no task came of them.
	_, err = send(f, protocol.BeginHandover, request)
	f.succeeds(err)
	f.refuses(f.set(b, "1", record.InProgress), "being handed over")
	_, err = send(f, protocol.EndHandover, request)
	f.succeeds(err)
	f.shows("1 pending", "2 pending 1", "3 pending 2")

	// A crash after the tasks were added loses no tie, and the call can be repeated.
	specs, err := send(f, protocol.BeginHandover, request)
	if err != nil || len(specs) != 2 || !slices.Equal(specs[0].Needs, []string{"1-base"}) || specs[1].Prompt != "" {
		t.Fatalf("the tasks are %+v, %v", specs, err)
	}
	specs[0].Spawn = &record.Spawn{}
	top, base := f.start(specs[0]), f.start(specs[1])
	f.restart()
	f.shows("1 running r/1-base", "2 running r/2-on-top 1", "3 pending 2")
	_, err = send(f, protocol.BeginHandover, request)
	f.succeeds(err)
	f.refuses(f.set(a, "r/1-base", record.Completed), "has become r/1-base")
	_, err = send(f, protocol.BeginHandover, protocol.HandoverRequest{From: a, Call: "again", IDs: []string{"1"}})
	f.refuses(err, "already claimed")

	// A later graph waits for an earlier one's task, and one that failed is free again.
	later := protocol.HandoverRequest{From: a, Call: "later", IDs: []string{"3"}}
	if specs, err = send(f, protocol.BeginHandover, later); err != nil || !slices.Equal(specs[0].Needs, []string{"2-on-top"}) {
		t.Fatalf("the tasks are %+v, %v", specs, err)
	}
	f.becomes(a, record.State{Status: record.Stopped})
	f.becomes(base, record.State{Status: record.Landed, Result: "All built."})
	f.becomes(top, record.State{Status: record.Failed})
	f.shows("1 landed r/1-base", "2 failed r/2-on-top", "3 pending 2")
	specs, err = send(f, protocol.BeginHandover, protocol.HandoverRequest{From: f.session.Address, Call: "retry", IDs: []string{"2"}})
	if err != nil || specs[0].Needs != nil || !strings.HasSuffix(specs[0].Prompt, "| All built.") {
		t.Fatalf("the tasks are %+v, %v", specs, err)
	}
}
