package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"coppice/agents"
	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

const whatIsStored = "For an agent Coppice stores its whole transcript and its mail. For an outside session, such as you, it stores only the mail " +
	"that it sent and got, and the agents that it started: never its conversation with its own model."

const (
	defaultListed = 20
	mostListed    = 200
	excerptBytes  = 120
	entryRunes    = 1000
)

type listInput struct {
	Limit int `json:"limit,omitempty" jsonschema:"The most agents to list. Default: 20."`
}

type getInput struct {
	Session string `json:"session" jsonschema:"A name from list_sessions."`
	Offset  int    `json:"offset,omitempty" jsonschema:"The number of the first entry to show. Default: show the last ones."`
	Limit   int    `json:"limit,omitempty" jsonschema:"The most entries to show. Default: 20."`
}

type searchInput struct {
	Query   string `json:"query" jsonschema:"The text to find, in any case."`
	Session string `json:"session,omitempty" jsonschema:"Search only this one."`
	Limit   int    `json:"limit,omitempty" jsonschema:"The most matches to return. Default: 20."`
}

func (s *Session) lookupTools() []agents.Tool {
	return []agents.Tool{
		agents.NewTool(agents.ToolSpec{Name: "list_sessions", Concurrent: true,
			Description: "Lists all that have a history in this repository: outside sessions, online or away, then agents, the latest run's first."}, s.client.listSessions),
		agents.NewTool(agents.ToolSpec{Name: "get_session", Concurrent: true, Argument: "session",
			Description: "Shows one session or agent, and a page of its history. " + whatIsStored}, s.client.getSession),
		agents.NewTool(agents.ToolSpec{Name: "search_session_transcripts", Concurrent: true, Argument: "session",
			Description: "Finds text in all that Coppice has stored for this repository, the latest run first. " + whatIsStored}, s.client.searchSessions),
	}
}

func listLimit(asked int) int { return min(cmp.Or(max(asked, 0), defaultListed), mostListed) }

// past is a party that has a history.
type past struct {
	record.Party
	summary string
}

// pasts passes each party to visit until that returns false: the user, sessions, then agents, the latest run's first.
func (c *Client) pasts(ctx context.Context, visit func(past) (more bool, err error)) error {
	sessions, err := call(ctx, c, protocol.Sessions, protocol.None{})
	if err != nil {
		return err
	}
	runs, err := call(ctx, c, protocol.Runs, protocol.RunsRequest{})
	batch := []past{{record.User(), "the people, who only get mail"}}
	for _, s := range sessions {
		status := protocol.Away
		if s.Live {
			status = protocol.Online
		}
		batch = append(batch, past{s.Party(), fmt.Sprintf("%s, program %q, folder %q, joined %s", status, s.Client, s.Dir, s.Joined.Format(time.RFC3339))})
	}
	for ; err == nil; runs = runs[1:] {
		for _, p := range batch {
			if more, err := visit(p); err != nil || !more {
				return err
			}
		}
		if len(runs) == 0 {
			break
		}
		batch, err = c.agentsOf(ctx, runs[0].ID)
	}
	return err
}

func (c *Client) agentsOf(ctx context.Context, run string) (pasts []past, err error) {
	h, err := c.history(ctx, run)
	for i, spec := range h.Specs {
		summary := fmt.Sprintf("%s, %s, task %q", h.States[i].Status, cmp.Or(spec.Type, "no model"), cmp.Or(spec.Subject, record.Subject(spec.Message)))
		if author := cmp.Or(spec.Author, h.Run.Author); author != nil {
			summary += fmt.Sprintf(", started by %q", author.Name)
		}
		pasts = append(pasts, past{record.AgentOf(record.TaskRef{Run: run, Task: i}, spec.ID), summary})
	}
	return pasts, err
}

func (c *Client) listSessions(ctx context.Context, _ agents.Call, in listInput) (string, error) {
	var text strings.Builder
	left := listLimit(in.Limit)
	err := c.pasts(ctx, func(p past) (bool, error) {
		if p.Kind == record.AgentParty {
			left--
		}
		if left < 0 {
			text.WriteString("There are more agents; raise the limit to see them.")
		} else if p.Kind != record.PersonParty {
			fmt.Fprintf(&text, "%q: %s\n", p.FullName(), p.summary)
		}
		return left >= 0, nil
	})
	return text.String(), err
}

func (c *Client) findPast(ctx context.Context, name string) (found past, err error) {
	var names []string
	err = c.pasts(ctx, func(p past) (bool, error) {
		if names = append(names, p.Name); p.Name == name || p.FullName() == name {
			found = p
		}
		return found.Name == "", nil
	})
	if err == nil && found.Name == "" {
		err = fmt.Errorf("there is no session or agent %.80q; %s", name, didYouMean(name, names, "list_sessions lists them"))
	}
	return found, err
}

// stored is one entry of a history.
type stored struct {
	time       time.Time
	kind, text string
}

// storedFor returns a party's transcript and the mail that it got.
func (c *Client) storedFor(ctx context.Context, p record.Party) (entries []stored, err error) {
	var batches [][]agents.Entry
	if ref, isAgent := p.Address.Task(); isAgent {
		err = c.withBus(ctx, func(bus *messaging.Bus) (err error) {
			batches, _, err = record.Transcripts.Read(ctx, bus, ref.Key(), 0)
			return err
		})
	}
	for _, entry := range slices.Concat(batches...) {
		if entry.Text() == "" { // such as the system prompt
			continue
		}
		lines := []string{entry.Body + entry.Said()}
		for _, call := range entry.Calls() {
			lines = append(lines, call.Name+" "+string(call.Input))
		}
		entries = append(entries, stored{entry.Time, string(entry.Kind), strings.TrimSpace(strings.Join(lines, "\n"))})
	}
	mail, mailErr := c.mailTo(ctx, p.Address, "")
	return append(entries, mail...), cmp.Or(err, mailErr)
}

// mailTo returns the mail in a box: all, or that from one sender.
func (c *Client) mailTo(ctx context.Context, to, from record.Address) (entries []stored, err error) {
	var mail []record.Message
	err = c.withBus(ctx, func(bus *messaging.Bus) (err error) {
		mail, _, err = record.Mail.Read(ctx, bus, string(to), 0)
		return err
	})
	for _, m := range mail {
		if from == "" || m.From.Address == from && m.To.Address != from {
			entries = append(entries, stored{m.Time, fmt.Sprintf("mail from %q to %q", m.From.FullName(), m.To.FullName()), strings.TrimSpace(m.Note + "\n" + m.Text)})
		}
	}
	return entries, err
}

// historyOf is storedFor with the mail that the party sent, in the order of time.
func (c *Client) historyOf(ctx context.Context, p record.Party) ([]stored, error) {
	entries, err := c.storedFor(ctx, p)
	sent, sentErr := c.mailTo(ctx, record.EveryKey, p.Address)
	entries = append(entries, sent...)
	slices.SortStableFunc(entries, func(a, b stored) int { return a.time.Compare(b.time) })
	return entries, cmp.Or(err, sentErr)
}

func (c *Client) getSession(ctx context.Context, _ agents.Call, in getInput) (string, error) {
	p, err := c.findPast(ctx, in.Session)
	if err != nil {
		return "", err
	}
	entries, err := c.historyOf(ctx, p.Party)
	var text strings.Builder
	fmt.Fprintf(&text, "%q: %s\nEntries stored: %d\n", p.FullName(), p.summary, len(entries))
	limit := listLimit(in.Limit)
	first := max(0, cmp.Or(max(in.Offset, 0), len(entries)-limit+1)-1)
	for i := first; i < len(entries) && i-first < limit; i++ {
		body := fmt.Sprintf("%.*s", entryRunes, entries[i].text)
		if limit == 1 {
			body = entries[i].text
		} else if len(body) < len(entries[i].text) {
			body += "… (a limit of 1 shows it all)"
		}
		fmt.Fprintf(&text, "%d. %s, %s\n%s\n", i+1, entries[i].kind, entries[i].time.Format(time.RFC3339), agents.Quote(body))
	}
	return text.String(), err
}

func (c *Client) searchSessions(ctx context.Context, _ agents.Call, in searchInput) (string, error) {
	query, err := regexp.Compile("(?i)" + regexp.QuoteMeta(in.Query))
	if strings.TrimSpace(in.Query) == "" || len(in.Query) > 1000 || err != nil {
		return "", errors.New("query must be some text, of at most 1,000 bytes")
	}
	var matches []string
	search := func(p past, read func(context.Context, record.Party) ([]stored, error)) (bool, error) {
		entries, err := read(ctx, p.Party)
		for _, entry := range entries {
			if at := query.FindStringIndex(entry.text); at != nil {
				excerpt := entry.text[max(0, at[0]-excerptBytes):min(len(entry.text), at[1]+excerptBytes)]
				matches = append(matches, fmt.Sprintf("%q, %s, %s\n%s", p.FullName(), entry.kind, entry.time.Format(time.RFC3339), agents.Quote(strings.ToValidUTF8(excerpt, ""))))
			}
		}
		return len(matches) <= listLimit(in.Limit), err
	}
	if in.Session == "" {
		err = c.pasts(ctx, func(p past) (bool, error) { return search(p, c.storedFor) })
	} else if p, findErr := c.findPast(ctx, in.Session); findErr != nil {
		return "", findErr
	} else {
		_, err = search(p, c.historyOf)
	}
	if limit := listLimit(in.Limit); len(matches) > limit {
		matches = append(matches[:limit], "There are more; narrow the query, or raise the limit.")
	}
	return cmp.Or(strings.Join(matches, "\n"), "Nothing stored matches. "+whatIsStored), err
}
