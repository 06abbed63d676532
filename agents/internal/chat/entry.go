// Package chat holds the provider-neutral forms of a conversation with a model.
package chat

import (
	"encoding/json"
	"strings"
	"time"
)

// Kind says what an entry is. Entries of an unknown kind are skipped.
type Kind string

// The kinds of entry.
const (
	KindSetup   Kind = "setup"   // the system prompt in Body, and Tools
	KindFolder  Kind = "folder"  // the agent's folder from here on, in Body
	KindInput   Kind = "input"   // a brief or feedback, with its ID
	KindNotice  Kind = "notice"  // a word from the loop to the model
	KindReply   Kind = "reply"   // a turn of the model
	KindResult  Kind = "result"  // the outcome of the call with this ID
	KindSummary Kind = "summary" // stands for the turns before it
	KindNote    Kind = "note"    // for people only, or with no Body the Usage of a failed request
	KindAsked   Kind = "asked"   // the call with this ID waits for approval, and has not run
	KindDecided Kind = "decided" // that wait is over, with Decision

	// Only an agent on another vendor's program has these.
	KindConversation Kind = "conversation" // the program's own ID for it, and its folder in Body
	KindServed       Kind = "served"       // what is kept of a call that the program made of Coppice's tools
	KindReport       Kind = "report"       // the program has answered all inputs so far, last saying Body
)

// Entry is one record of a transcript. Its JSON is a stored format: add to it, never change it.
type Entry struct {
	Kind Kind      `json:"kind"`
	Time time.Time `json:"time"`
	ID   string    `json:"id,omitempty"`
	Body string    `json:"body,omitempty"`

	// Runner is set on what tells of a turn of another vendor's program, which no model is shown again.
	Runner string `json:"runner,omitempty"`

	Tools []ToolDef `json:"tools,omitempty"`

	Model  string  `json:"model,omitempty"`
	Blocks []Block `json:"blocks,omitempty"`
	Stop   Stop    `json:"stop,omitempty"`
	// Usage is set on each entry for which a model was asked, and includes attempts that broke off.
	Usage Usage `json:"usage,omitzero"`
	// ContextTokens is the size of the conversation up to the end of a reply.
	ContextTokens int64 `json:"context_tokens,omitempty"`

	Failed bool `json:"failed,omitempty"`
	// Media follow the Body of a result. A notice with WithdrawsMedia takes back those since the last reply.
	Media          []Media `json:"media,omitempty"`
	WithdrawsMedia bool    `json:"withdraws_media,omitempty"`
	// Seen maps the files that a result showed or wrote, by relative path, to hashes of their content.
	Seen map[string]string `json:"seen,omitempty"`
	// Decision says who or what allowed or denied the call.
	Decision *Decision `json:"decision,omitempty"`
	// Planning is set on the result that began or ended plan mode.
	Planning *bool `json:"planning,omitempty"`
	// Skill is set on the result that put a skill in use.
	Skill string `json:"skill,omitempty"`
	// Background is the id of the command that the call left running.
	Background string `json:"background,omitempty"`
}

// Decision is the record of a call being allowed or denied.
type Decision struct {
	Tool     string `json:"tool"`
	Argument string `json:"argument,omitempty"`
	// Decision is allow or deny.
	Decision string `json:"decision"`
	// Rule and Source are those of the rule that decided, or that made the call ask.
	Rule   string `json:"rule,omitempty"`
	Source string `json:"source,omitempty"`
	// By names the person, hook or mode that decided, where no rule did.
	By string `json:"by,omitempty"`
	// Suggest is an allow rule that would have let a denied call run.
	Suggest string `json:"suggest,omitempty"`
}

// ToolDef is a tool as the model is told of it.
type ToolDef struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
}

// Stop says why a reply ended.
type Stop string

// The reasons for a reply to end.
const (
	StopEnd         Stop = "end"          // the model was done, or waits for results
	StopCutOff      Stop = "cut_off"      // the output limit was reached
	StopContextFull Stop = "context_full" // cut off by the end of the context window
	StopPause       Stop = "pause"        // the provider wants the conversation sent again as it is
	StopRefusal     Stop = "refusal"
)

// BlockType says which fields of a Block count.
type BlockType string

// The types of block.
const (
	BlockText     BlockType = "text"     // Text
	BlockThinking BlockType = "thinking" // Text, Signature
	BlockRedacted BlockType = "redacted" // Signature
	BlockCall     BlockType = "call"     // ID, Name, Input; Text if the arguments were no JSON object
	BlockResult   BlockType = "result"   // ID, Text, Failed, Media
	BlockSource   BlockType = "source"   // a page that a Search found: its title in Name and URL in Text, or Failed and why in Text
)

// Block is a part of a message.
type Block struct {
	Type BlockType `json:"type"`
	Text string    `json:"text,omitempty"`
	// Signature is the provider's, and goes back to it unchanged.
	Signature string          `json:"signature,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	Failed    bool            `json:"failed,omitempty"`
	Media     []Media         `json:"-"`
}

// IsThinking reports whether b is bound to a model and to all that precedes it.
func (b Block) IsThinking() bool { return b.Type == BlockThinking || b.Type == BlockRedacted }

// Said returns the text of a reply.
func (e Entry) Said() string {
	var text strings.Builder
	for _, b := range e.Blocks {
		if b.Type == BlockText {
			text.WriteString(b.Text)
		}
	}
	return text.String()
}

// Calls returns the tool calls of a reply.
func (e Entry) Calls() []Block {
	var calls []Block
	for _, b := range e.Blocks {
		if b.Type == BlockCall {
			calls = append(calls, b)
		}
	}
	return calls
}

// Failure returns the result of a call that did not succeed.
func Failure(call Block, why string) Entry {
	return Entry{Kind: KindResult, ID: call.ID, Body: why, Failed: true}
}
