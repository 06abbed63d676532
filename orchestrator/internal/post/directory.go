package post

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"coppice/internal/suggest"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// namesShown bounds the names in an error.
const namesShown = 10

// Annotate has another service add what it knows to each entry of the directory.
func (o *Office) Annotate(annotate func(*protocol.Entry)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.annotators = append(o.annotators, annotate)
}

// Directory lists the sessions, and then the agents.
func (o *Office) Directory(ctx context.Context, request protocol.DirectoryRequest) ([]protocol.Entry, error) {
	if err := o.awaitServed(); err != nil {
		return nil, err
	}
	agents, err := o.agents.List(ctx, request)
	if err != nil {
		return nil, err
	}
	var entries []protocol.Entry
	for _, session := range o.Sessions() {
		entries = append(entries, entryOf(session))
	}
	entries = append(entries, agents...)
	o.mu.Lock()
	annotators := o.annotators
	for i, entry := range entries {
		if box := o.boxes[entry.Address]; box != nil {
			entries[i].Unread = len(box.unread)
		}
	}
	o.mu.Unlock()
	for _, annotate := range annotators {
		for i := range entries {
			annotate(&entries[i])
		}
	}
	return entries, nil
}

func entryOf(s record.Session) protocol.Entry {
	entry := protocol.Entry{Party: s.Party(), Status: protocol.Away, Type: s.Client, Dir: s.Dir}
	if s.Live {
		entry.Status = protocol.Online
	}
	if s.Wakeup != nil {
		entry.WaitsFor = "a wakeup at " + s.Wakeup.At.Format(time.RFC3339)
	}
	return entry
}

func (o *Office) describe(ctx context.Context, address record.Address) (protocol.Entry, error) {
	if ref, ok := address.Task(); ok {
		return o.agents.Describe(ctx, ref)
	}
	if address == record.UserAddress {
		return protocol.Entry{Party: record.User()}, nil
	}
	if session, ok := o.Session(address); ok {
		return entryOf(session), nil
	}
	return protocol.Entry{}, refuse("there is no mailbox %q", address)
}

// resolve finds the one whom a sender means. Where a name could mean two, it refuses.
func (o *Office) resolve(ctx context.Context, from protocol.Entry, name string) (protocol.Entry, error) {
	if name == record.User().Name {
		return protocol.Entry{Party: record.User()}, nil
	}
	found, err := o.candidates(ctx, from, name)
	// A command reads no mail, so it is not meant by a name that it shares, as a session's landing does.
	if slices.ContainsFunc(found, protocol.Entry.ReadsMail) {
		found = slices.DeleteFunc(found, func(e protocol.Entry) bool { return !e.ReadsMail() })
	}
	switch {
	case err != nil:
		return protocol.Entry{}, err
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return protocol.Entry{}, refuse("%q could mean %s; use one of those names", name, listNames(found))
	}
	return protocol.Entry{}, o.unknown(ctx, from, name)
}

// candidates looks in the sender's run, then among sessions and active runs, and then in ended runs.
func (o *Office) candidates(ctx context.Context, from protocol.Entry, name string) ([]protocol.Entry, error) {
	short, qualified := strings.CutPrefix(name, record.SessionPrefix)
	var sessions []protocol.Entry
	if session, ok := o.sessionNamed(short); ok {
		if sessions = append(sessions, entryOf(session)); qualified {
			return sessions, nil
		}
	}
	if from.Run != "" {
		if found, err := o.agents.Find(ctx, name, Scope{Run: from.Run}); err != nil || len(found) > 0 {
			return found, err
		}
		if from.Parent != "" && (name == "parent" || name == "main") {
			parent, err := o.describe(ctx, from.Parent)
			return append(slices.DeleteFunc(sessions, func(s protocol.Entry) bool { return s.Address == from.Parent }), parent), err
		}
	}
	found, err := o.agents.Find(ctx, name, Scope{})
	if found = append(sessions, found...); err != nil || len(found) > 0 {
		return found, err
	}
	found, err = o.agents.Find(ctx, name, Scope{Ended: true})
	if from.Kind == record.PersonParty { // as in all their commands, people mean the latest run
		found = found[:min(1, len(found))]
	}
	return found, err
}

func (o *Office) unknown(ctx context.Context, from protocol.Entry, name string) error {
	all, err := o.Directory(ctx, protocol.DirectoryRequest{Latest: true})
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(e protocol.Entry) bool { return e.Address == from.Address || !e.ReadsMail() })
	near := slices.DeleteFunc(slices.Clone(all), func(e protocol.Entry) bool {
		return suggest.Nearest(name, []string{e.Name}) == "" && suggest.Nearest(strings.TrimPrefix(name, e.Run+"/"), []string{e.Name}) == ""
	})
	switch {
	case len(near) > 0:
		return refuse("nobody is called %.80q; did you mean %s?", name, listNames(near))
	case len(all) > 0:
		return refuse("nobody is called %.80q; you can write to %s", name, listNames(all))
	}
	return refuse("nobody is called %.80q, and there is no other agent or session", name)
}

func listNames(entries []protocol.Entry) string {
	var names []string
	for _, entry := range entries[:min(namesShown, len(entries))] {
		names = append(names, entry.FullName())
	}
	if more := len(entries) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	return strings.Join(names, " or ")
}

// everyoneIn returns a run's other agents that have not ended. With no run, it takes the only active one.
func (o *Office) everyoneIn(ctx context.Context, run string, from protocol.Entry) ([]protocol.Entry, error) {
	all, err := o.agents.List(ctx, protocol.DirectoryRequest{})
	all = slices.DeleteFunc(all, func(e protocol.Entry) bool {
		return run != "" && e.Run != run || e.Address == from.Address || !e.ReadsMail() || record.Status(e.Status).Final()
	})
	switch {
	case err != nil:
		return nil, err
	case len(all) == 0:
		return nil, refuse("no other agent is at work in that run, so the broadcast was not sent")
	case all[0].Run != all[len(all)-1].Run:
		return nil, refuse("several runs are active; name one, as in %s/*", all[0].Run)
	}
	return all, nil
}
