// Package history keeps a transcript, and derives from it all that an agent knows.
// Nothing else holds state between turns, which is why a run can resume anywhere.
package history

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"coppice/agents/internal/chat"
)

// Store holds the entries of one agent.
type Store interface {
	// Load returns all entries, oldest first.
	Load(ctx context.Context) ([]chat.Entry, error)
	// Append stores all of the entries or none. Calls never overlap.
	Append(ctx context.Context, entries ...chat.Entry) error
}

// Discard is a Store that keeps nothing.
type Discard struct{}

// Load implements Store.
func (Discard) Load(context.Context) ([]chat.Entry, error) { return nil, nil }

// Append implements Store.
func (Discard) Append(context.Context, ...chat.Entry) error { return nil }

const storeTimeout = time.Minute

// History is a transcript in memory. Append, Seen, Planning, Skills and Waits may be called
// concurrently; the other methods only while no Append is under way.
type History struct {
	store Store

	mu     sync.Mutex
	setup  chat.Entry
	folder string
	inputs []chat.Entry
	// live is what the model is shown: the entries since the last summary.
	live []chat.Entry
	seen map[string]string
	// waiting holds the calls that were put to a person and not yet decided.
	waiting    map[string]bool
	planning   *bool
	skills     []string
	background []string

	conversation Conversation
	served       []string
}

// Load reads a transcript.
func Load(ctx context.Context, store Store) (*History, error) {
	entries, err := store.Load(ctx)
	if err != nil {
		return nil, fmt.Errorf("load transcript: %w", err)
	}
	h := &History{store: store, seen: map[string]string{}, waiting: map[string]bool{}}
	for _, e := range entries {
		h.apply(e)
	}
	return h, nil
}

// Append stores entries, also when ctx has ended: they tell of what has already happened.
func (h *History) Append(ctx context.Context, entries ...chat.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	for i := range entries {
		entries[i].Time = time.Now().UTC()
	}
	if err := h.store.Append(ctx, entries...); err != nil {
		return fmt.Errorf("store transcript: %w", err)
	}
	for _, e := range entries {
		h.apply(e)
	}
	return nil
}

func (h *History) apply(e chat.Entry) {
	if e.Runner != "" {
		h.applyRelayed(e)
		return
	}
	switch e.Kind {
	case chat.KindSetup:
		h.setup = e
	case chat.KindFolder:
		h.live = append(h.live, folderNotice(h.folder, e.Body))
		h.folder = e.Body
	case chat.KindInput:
		h.inputs = append(h.inputs, e)
		h.live = append(h.live, e)
	case chat.KindReply:
		if e.Stop != chat.StopRefusal { // sending it back would only be refused again
			h.live = append(h.live, e)
		}
	case chat.KindResult, chat.KindNotice:
		if e.WithdrawsMedia {
			h.withdrawNewMedia()
		}
		maps.Copy(h.seen, e.Seen)
		h.planning = cmp.Or(e.Planning, h.planning)
		if e.Skill != "" && !slices.Contains(h.skills, e.Skill) {
			h.skills = append(h.skills, e.Skill)
		}
		if e.Background != "" {
			h.background = append(h.background, e.Background)
		}
		h.live = append(h.live, e)
	case chat.KindAsked:
		h.waiting[e.ID] = true
	case chat.KindDecided:
		delete(h.waiting, e.ID)
	case chat.KindSummary:
		h.live = h.afterSummary(e.Body)
		clear(h.seen)
	}
}

// Started reports whether the system prompt and tools are stored.
func (h *History) Started() bool { return h.setup.Kind != "" }

// Folder returns the folder that the model was last told.
func (h *History) Folder() string { return h.folder }

// HasInput reports whether the input with this id has entered the transcript.
func (h *History) HasInput(id string) bool {
	return slices.ContainsFunc(h.inputs, func(e chat.Entry) bool { return e.ID == id })
}

// Seen returns the hash that a file had when the model last read or wrote it, or "".
func (h *History) Seen(path string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.seen[path]
}

// Planning reports whether the agent is in plan mode, given whether it began in it.
func (h *History) Planning(atFirst bool) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return *cmp.Or(h.planning, &atFirst)
}

// Background returns the ids of the commands that the agent has started in the background.
func (h *History) Background() []string { return slices.Clone(h.background) }

// Skills names the skills that the agent has used.
func (h *History) Skills() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.skills)
}

// Waits reports whether a call got no further than asking for approval.
func (h *History) Waits(call string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.waiting[call]
}

// LastReply returns the model's latest turn, which is zero if it has had none since the last summary.
func (h *History) LastReply() chat.Entry {
	reply, _ := h.lastTurn()
	return reply
}

func (h *History) lastTurn() (reply chat.Entry, after []chat.Entry) {
	for i, e := range slices.Backward(h.live) {
		if e.Kind == chat.KindReply {
			return e, h.live[i+1:]
		}
	}
	return chat.Entry{}, h.live
}

// Pending returns the calls that have no result yet.
func (h *History) Pending() []chat.Block {
	reply, after := h.lastTurn()
	return slices.DeleteFunc(reply.Calls(), func(call chat.Block) bool {
		return slices.ContainsFunc(after, func(e chat.Entry) bool { return e.Kind == chat.KindResult && e.ID == call.ID })
	})
}

// FailedCalls spells out the calls of the last turn if they all failed, and is otherwise "".
func (h *History) FailedCalls() string {
	reply, after := h.lastTurn()
	if slices.ContainsFunc(after, func(e chat.Entry) bool { return e.Kind == chat.KindResult && !e.Failed }) {
		return ""
	}
	var calls strings.Builder
	for _, call := range reply.Calls() {
		fmt.Fprintf(&calls, "%s %s%s\n", call.Name, call.Input, call.Text)
	}
	return calls.String()
}

// Finished reports whether the model has ended its turn with nothing left to answer.
func (h *History) Finished() bool {
	reply, after := h.lastTurn()
	return reply.Stop == chat.StopEnd && len(reply.Calls()) == 0 && len(after) == 0
}

// LastMessage returns what the model last said in answer to its latest input,
// joined up if it was cut off and went on.
func (h *History) LastMessage() string {
	var message string
	goesOn := false
	for _, e := range h.live {
		switch said := e.Said(); {
		case e.Kind == chat.KindInput:
			message = ""
		case strings.TrimSpace(said) != "":
			if !goesOn {
				message = ""
			}
			message += said
			goesOn = e.Stop != chat.StopEnd && len(e.Calls()) == 0
		}
	}
	return strings.TrimSpace(message)
}
