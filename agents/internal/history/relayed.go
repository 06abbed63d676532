package history

import (
	"cmp"
	"slices"
	"strings"

	"coppice/agents/internal/chat"
)

// Conversation is one that another vendor's program keeps for the agent.
type Conversation struct {
	Runner, ID, Folder string
	CostUSD            float64
	// Unfinished says that the program was at work when its last turn ended.
	Unfinished bool
	// heard counts the live entries that the program is known to have received.
	heard int
}

// applyRelayed keeps a program's own turns out of live: any runner can take over from inputs and reports.
func (h *History) applyRelayed(e chat.Entry) {
	c := &h.conversation
	switch e.Kind {
	case chat.KindConversation:
		if c.Runner != e.Runner || c.ID != e.ID {
			*c = Conversation{Runner: e.Runner, ID: e.ID}
		}
		c.Folder = e.Body
	case chat.KindReply:
		if c.CostUSD += e.Usage.CostUSD; len(e.Blocks) > 0 {
			c.heard, c.Unfinished = len(h.live), true
		}
	case chat.KindServed:
		h.served = append(h.served, e.ID)
		h.planning = cmp.Or(e.Planning, h.planning)
		if e.Skill != "" && !slices.Contains(h.skills, e.Skill) {
			h.skills = append(h.skills, e.Skill)
		}
		if e.Background != "" {
			h.background = append(h.background, e.Background)
		}
	case chat.KindReport:
		text := cmp.Or(strings.TrimSpace(e.Body), "(It left no message.)")
		h.live = append(h.live, chat.Entry{Kind: chat.KindReply, Stop: chat.StopEnd, Blocks: []chat.Block{{Type: chat.BlockText, Text: text}}})
		c.heard, c.Unfinished = len(h.live), false
	}
}

// Conversation returns the latest one. Like Served and Story, it may be called at any time.
func (h *History) Conversation() Conversation {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.conversation
}

// Heard returns where in the Story the program has to go on.
func (c Conversation) Heard() int { return c.heard }

// Served reports whether a program's call of this id has had its result.
func (h *History) Served(id string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Contains(h.served, id)
}

// Story returns, as one text, what the agent was told and has reported from a place on, and the place after that.
func (h *History) Story(from int) (text string, next int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var parts []string
	for _, e := range h.live[min(from, len(h.live)):] {
		switch {
		case e.Kind == chat.KindInput || e.Kind == chat.KindNotice:
			parts = append(parts, e.Body)
		case e.Kind == chat.KindReply && len(e.Calls()) == 0:
			parts = append(parts, "You have worked on that, and reported:\n"+chat.Quote(e.Said()))
		}
	}
	return strings.Join(parts, "\n\n"), len(h.live)
}

// System returns the stored system prompt.
func (h *History) System() string { return h.setup.Body }
