package chat

import (
	"context"
	"errors"
	"time"
)

// Model is one model of one provider.
type Model interface {
	// ID is the name that the model's replies carry.
	ID() string
	// Window is the size of its context, in tokens.
	Window() int64
	// Ask returns a reply, an *Error, or the cause of the context's end.
	// With an error, only the entry's Usage counts.
	Ask(ctx context.Context, r Request) (Entry, error)
}

// Request is all that a model is shown.
type Request struct {
	System   string
	Tools    []ToolDef
	Messages []Message
	// OneOff says that no later request will begin with this one, so caching it would be waste.
	OneOff bool
	// Search is for Messages and Responses only.
	Search *Search
	// NoCalls asks for text alone. The tools are still sent, since earlier turns refer to them.
	NoCalls bool
}

// SharesPrefix reports whether other requests have the same system prompt and tools. A one-off turn of an agent does.
func (r Request) SharesPrefix() bool { return !r.OneOff || len(r.Tools) > 0 }

// Message is one side's turn.
type Message struct {
	FromModel bool
	Blocks    []Block
}

// Usage counts tokens and what they cost. InputTokens leaves out those read from or written to the cache.
type Usage struct {
	InputTokens      int64   `json:"input_tokens"`
	OutputTokens     int64   `json:"output_tokens"`
	CacheReadTokens  int64   `json:"cache_read_tokens"`
	CacheWriteTokens int64   `json:"cache_write_tokens"`
	CostUSD          float64 `json:"cost_usd"`
	// Unpriced says that CostUSD leaves out a model whose price is unknown.
	Unpriced bool `json:"unpriced,omitempty"`
}

// Add adds other to u.
func (u *Usage) Add(other Usage) {
	u.InputTokens += other.InputTokens
	u.OutputTokens += other.OutputTokens
	u.CacheReadTokens += other.CacheReadTokens
	u.CacheWriteTokens += other.CacheWriteTokens
	u.CostUSD += other.CostUSD
	u.Unpriced = u.Unpriced || other.Unpriced
}

// Fault says what can be done about an Error.
type Fault int

// The faults.
const (
	Fatal     Fault = iota // asking again will not help
	Transient              // ask again
	Busy                   // everyone should pause, then ask again
	TooLong                // shorten the conversation
)

// Error is a request that gave no usable reply.
type Error struct {
	Model   string
	Fault   Fault
	Message string
	// RetryAfter is the pause that the provider asked for, if any.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return "ask " + e.Model + ": " + e.Message }

// IsTooLong reports whether err says that a request does not fit the context.
func IsTooLong(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Fault == TooLong
}

// Search asks for the provider's own web search. The reply has a BlockSource for each page that it found.
type Search struct {
	// Allowed and Blocked are domains. A provider may ignore them.
	Allowed, Blocked []string
}
