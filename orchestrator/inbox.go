package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/user"
	"slices"
	"strings"
	"time"

	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// InboxEntry is something that waits for a person.
type InboxEntry struct {
	ID string `json:"id"`
	// Kind is approval, question, plan, review or note.
	Kind string `json:"kind"`
	Run  string `json:"run"`
	// Agent is the first of Agents, who all asked the same thing.
	Agent  string   `json:"agent"`
	Agents []string `json:"agents"`
	Text   string   `json:"text"`
	// Rule is what approving for the run, or always, would allow.
	Rule    string    `json:"rule,omitempty"`
	Options []string  `json:"options,omitempty"`
	Asked   time.Time `json:"asked"`
}

// IsQuestion reports whether the entry wants an answer, not an approval.
func (e InboxEntry) IsQuestion() bool { return e.Kind == record.AskQuestion }

// IsReview reports whether the entry holds a change, which Diff shows.
func (e InboxEntry) IsReview() bool { return e.Kind == record.AskReview }

func inboxOf(entries []protocol.InboxEntry) []InboxEntry {
	inbox := make([]InboxEntry, len(entries))
	for i, e := range entries {
		inbox[i] = InboxEntry{
			ID: protocol.AskID(e.Run, e.Index), Kind: e.Ask.Kind, Run: e.Run, Agent: e.Agents[0], Agents: e.Agents,
			Text: e.Ask.Text, Rule: e.Ask.Rule, Options: e.Ask.Options, Asked: e.Ask.Asked,
		}
	}
	return inbox
}

// Inbox lists what waits for a person, oldest first, and then the notes.
func (c *Client) Inbox(ctx context.Context) ([]InboxEntry, error) {
	entries, err := call(ctx, c, protocol.Inbox, protocol.None{})
	if err != nil {
		return nil, err
	}
	notes, err := c.notes(ctx, record.Every)
	return append(inboxOf(entries), notes...), err
}

// Scope says how far an approval reaches.
type Scope int

const (
	// Once approves only what the entry shows.
	Once Scope = iota
	// ForRun approves what the entry's rule covers, for the rest of its run.
	ForRun
	// Always does so for later runs in this repository too.
	Always
)

// Approve allows a call, a plan or a change.
func (c *Client) Approve(ctx context.Context, id string, scope Scope) error {
	entry, err := c.findEntry(ctx, id)
	switch {
	case err != nil:
		return err
	case entry.Ask.Kind == record.AskQuestion:
		return badInput(fmt.Errorf("%s is a question; use `coppice answer %[1]s TEXT`", id))
	case scope != Once && entry.Ask.Rule == "":
		return badInput(fmt.Errorf("no rule stands for %s, so it can be approved only once", id))
	case scope == Always:
		if err := c.place.Amend(func(ledger *authority.Ledger) {
			ledger.Approved = slices.Compact(slices.Sorted(slices.Values(append(ledger.Approved, entry.Ask.Rule))))
		}); err != nil {
			return err
		}
	}
	return c.settle(ctx, entry, record.Answer{Approved: true, ForRun: scope != Once})
}

// Deny refuses an entry. The agent is told the reason.
func (c *Client) Deny(ctx context.Context, id, reason string) error {
	entry, err := c.findEntry(ctx, id)
	if err != nil {
		return err
	}
	return c.settle(ctx, entry, record.Answer{Text: reason})
}

// Answer replies to a question. It approves nothing.
func (c *Client) Answer(ctx context.Context, id, text string) error {
	entry, err := c.findEntry(ctx, id)
	switch {
	case err != nil:
		return err
	case entry.Ask.Kind != record.AskQuestion:
		return badInput(fmt.Errorf("%s is no question; use `coppice approve %[1]s` or `coppice deny %[1]s`", id))
	case strings.TrimSpace(text) == "":
		return badInput(errors.New("the answer is empty"))
	}
	return c.settle(ctx, entry, record.Answer{Approved: true, Text: text})
}

func (c *Client) findEntry(ctx context.Context, id string) (protocol.InboxEntry, error) {
	entries, err := call(ctx, c, protocol.Inbox, protocol.None{})
	for _, entry := range entries {
		if protocol.AskID(entry.Run, entry.Index) == id {
			return entry, nil
		}
	}
	if isNote, _ := c.hasNote(ctx, id); isNote { // either way it is an error
		return protocol.InboxEntry{}, badInput(fmt.Errorf("%s is a note, which wants no answer; use `coppice dismiss %[1]s`", id))
	}
	return protocol.InboxEntry{}, cmp.Or(err, badInput(fmt.Errorf("nothing waits under the id %q; `coppice inbox` lists what does", id)))
}

func (c *Client) settle(ctx context.Context, entry protocol.InboxEntry, answer record.Answer) error {
	answer.Time, answer.By = time.Now(), "user"
	if me, err := user.Current(); err == nil {
		answer.By += ":" + me.Username
	}
	_, err := call(ctx, c, protocol.Answer, protocol.AnswerRequest{Run: entry.Run, Index: entry.Index, Answer: answer})
	return err
}
