// Package tasklist keeps the repository's shared task list. Requests take turns,
// and each is stored before it is answered, so of many claims one wins. Nothing
// watches owners: a request first settles what their endings mean for the list.
package tasklist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// Runs is the side of the engine that knows the tasks of runs.
type Runs interface {
	// Header returns a run, which is zero if there is none of that id.
	Header(id string) (record.Run, error)
	// CurrentRuns returns the ids of the active runs and the latest, newest first.
	CurrentRuns() ([]string, error)
	// Tasks returns a run's tasks, by index.
	Tasks(ctx context.Context, id string) ([]protocol.RunTask, error)
}

// Post is the side of the post office that knows sessions, and tells an owner of an assignment.
type Post interface {
	Sessions() []record.Session
	Tell(ctx context.Context, to record.Address, id, text string) error
}

// Options connects the list to the rest of the daemon.
type Options struct {
	Bus  *messaging.Bus
	Runs Runs
	Post Post
	// CheckModel refuses a name that the configuration does not know.
	CheckModel func(name string) error
	// Abort ends the daemon. The list calls it when the store cannot be written.
	Abort context.CancelCauseFunc
}

// List is safe for concurrent use.
type List struct {
	Options

	mu      sync.Mutex
	entries map[int]record.Entry
	last    int
	// ended keeps runs that have ended, which are slow to load.
	ended map[string]*run
}

// Open loads the list.
func Open(ctx context.Context, o Options) (*List, error) {
	if err := record.Entries.Create(ctx, o.Bus); err != nil {
		return nil, err
	}
	stored, err := record.Entries.Latest(ctx, o.Bus)
	l := &List{Options: o, entries: map[int]record.Entry{}, ended: map[string]*run{}}
	for _, e := range stored {
		l.entries[e.ID], l.last = e, max(l.last, e.ID)
	}
	return l, err
}

// Serve answers requests until the bus is closed.
func (l *List) Serve(ctx context.Context) error {
	return errors.Join(
		protocol.ListTasks.Handle(ctx, l.Bus, serve(l, (*turn).list)),
		protocol.GetTask.Handle(ctx, l.Bus, serve(l, (*turn).get)),
		protocol.CreateTask.Handle(ctx, l.Bus, serve(l, asPeer((*turn).create))),
		protocol.UpdateTask.Handle(ctx, l.Bus, serve(l, asPeer((*turn).update))),
		protocol.WriteTodos.Handle(ctx, l.Bus, serve(l, (*turn).writeTodos)),
		protocol.BeginHandover.Handle(ctx, l.Bus, serve(l, (*turn).beginHandover)),
		protocol.EndHandover.Handle(ctx, l.Bus, serve(l, (*turn).endHandover)),

		protocol.ListTasksAsUser.Handle(ctx, l.Bus, serve(l, (*turn).list)),
		protocol.GetTaskAsUser.Handle(ctx, l.Bus, serve(l, (*turn).get)),
		protocol.CreateTaskAsUser.Handle(ctx, l.Bus, serve(l, asUser((*turn).create))),
		protocol.UpdateTaskAsUser.Handle(ctx, l.Bus, serve(l, asUser((*turn).update))),
	)
}

// Annotate gives a session in the directory the entry that it is working on.
func (l *List) Annotate(listed *protocol.Entry) {
	if listed.Status != protocol.Online {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	t := &turn{List: l}
	for _, e := range l.sorted() {
		if e.Status == record.InProgress && e.Owner.Address == listed.Address && t.holds(e) {
			listed.Task = cmp.Or(e.ActiveForm, e.Subject)
		}
	}
}

// turn is one request. It has the list to itself, and reads each run at most once.
type turn struct {
	*List
	ctx      context.Context
	runs     map[string]*run
	sessions map[record.Address]record.Session
	// fault is the first failure to read or write. After it nothing is stored, and it is the reply.
	fault error
}

func serve[Request, Reply any](l *List, answer func(*turn, Request) (Reply, error)) func(context.Context, Request) (Reply, error) {
	return func(ctx context.Context, request Request) (Reply, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		t := &turn{List: l, ctx: ctx, runs: map[string]*run{}}
		t.settle()
		reply, err := answer(t, request)
		return reply, cmp.Or(t.fault, err)
	}
}

type (
	editor      func(*turn, record.Party, protocol.TaskEdit) (protocol.ListedTask, error)
	editHandler = func(*turn, protocol.TaskEdit) (protocol.ListedTask, error)
)

func asPeer(apply editor) editHandler {
	return func(t *turn, edit protocol.TaskEdit) (protocol.ListedTask, error) {
		from, err := t.peer(edit.From)
		if err != nil {
			return protocol.ListedTask{}, err
		}
		return apply(t, from, edit)
	}
}

func asUser(apply editor) editHandler {
	return func(t *turn, edit protocol.TaskEdit) (protocol.ListedTask, error) {
		return apply(t, record.User(), edit)
	}
}

func (l *List) sorted() []record.Entry {
	entries := make([]record.Entry, 0, len(l.entries))
	for _, id := range slices.Sorted(maps.Keys(l.entries)) {
		entries = append(entries, l.entries[id])
	}
	return entries
}

func (t *turn) put(e record.Entry) {
	e.Updated = time.Now()
	if t.write(func() error { return record.Entries.Add(t.ctx, t.Bus, number(e), e) }) {
		t.entries[e.ID], t.last = e, max(t.last, e.ID)
	}
}

// write reports whether it stored something. After a failure nobody knows what
// the store holds, so the daemon ends, and the request is repeated with the next.
func (t *turn) write(store func() error) bool {
	if t.fault != nil {
		return false
	}
	if err := store(); err != nil {
		t.Abort(err)
		t.fault = messaging.ErrDisconnected
	}
	return t.fault == nil
}

func number(e record.Entry) string { return strconv.Itoa(e.ID) }

func callKey(from record.Address, call string) string { return string(from) + " " + call }

func refuse(format string, args ...any) error { return messaging.Refusal(fmt.Sprintf(format, args...)) }
