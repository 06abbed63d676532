package playback

import "time"

// Request is what a client asked, reduced to what picks a reply.
type Request struct {
	// API is messages, responses, chat or gemini.
	API    string
	Model  string
	System string
	// Tools holds the names of the tools on offer.
	Tools []string
	// Turn counts the assistant's messages so far.
	Turn int
	// FirstText is all the text of the first user message.
	FirstText string
	// LastText is the tool results and the text of the last user message.
	LastText string
	// Media holds the types of the images and documents in all messages.
	Media []string
	// Thinking is the type of thinking asked for, if any.
	Thinking string
	// Thoughts counts the blocks or items of thinking that were sent back.
	Thoughts int
	// Breakpoints counts the places marked for caching.
	Breakpoints int
	// Body is the request as it was sent.
	Body []byte
}

// Reply is one turn of the model, or a fault in its place. Stop reasons and
// the types of errors are those of Messages, and are translated for the other APIs.
type Reply struct {
	Thinking string `yaml:"thinking"`
	// Redacted adds a redacted thinking block.
	Redacted bool   `yaml:"redacted"`
	Text     string `yaml:"text"`
	Calls    []Call `yaml:"calls"`
	// Found, if set, is the result of the provider's own web search.
	Found []Page `yaml:"found"`
	// Stop replaces the stop reason that follows from the content.
	Stop string `yaml:"stop"`
	// Usage is reckoned from the sizes of prompt and reply when zero.
	Usage Usage `yaml:"usage"`
	// Delay passes before anything is sent.
	Delay time.Duration `yaml:"delay"`

	// Status is an HTTP error to answer with.
	Status     int           `yaml:"status"`
	RetryAfter time.Duration `yaml:"retry_after"`
	// ErrorCode goes with Status in OpenAI's APIs, such as insufficient_quota.
	ErrorCode string `yaml:"error_code"`
	// StreamError is the type of an error event, such as overloaded_error, that follows the content.
	StreamError string `yaml:"stream_error"`
	// PingFor is how long the stream holds only pings before its content.
	PingFor time.Duration `yaml:"ping_for"`
	// Stall goes silent after the content, until the client leaves.
	Stall bool `yaml:"stall"`
	// EarlyEnd closes the stream cleanly after the content, with no stop reason.
	EarlyEnd bool `yaml:"early_end"`

	refusal string
}

// Call is a tool call.
type Call struct {
	Name  string `yaml:"name"`
	Input JSON   `yaml:"input"`
	// ID, if set, takes the place of a random one.
	ID *string `yaml:"id"`
	// Namespace is that of the tool, in Responses.
	Namespace string `yaml:"namespace"`
	// Custom makes it the call of a custom tool of Responses, whose Input is any text.
	Custom bool `yaml:"custom"`
}

// JSON is sent as it is, so it may be cut off. In a script it can be a mapping.
type JSON string

// Usage counts the tokens of one request.
type Usage struct {
	InputTokens      int64 `yaml:"input_tokens"`
	OutputTokens     int64 `yaml:"output_tokens"`
	CacheReadTokens  int64 `yaml:"cache_read_tokens"`
	CacheWriteTokens int64 `yaml:"cache_write_tokens"`
}
