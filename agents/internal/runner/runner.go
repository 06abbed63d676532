// Package runner is the seam between Coppice and other vendors' agent programs. An adapter
// speaks one program's protocol, and knows nothing of transcripts, rules, mail or slots.
package runner

import (
	"context"
	"encoding/json"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/tool"
)

// Runner drives one kind of program.
type Runner interface {
	Traits() Traits
	// Run gives the program one prompt, and returns when it has answered and is gone.
	// What the program itself gives as the reason for stopping is an *Error.
	Run(ctx context.Context, t Turn) error
}

// Traits says what a kind of program can do, and so what Coppice must make up for.
type Traits struct {
	// Resumes says that it takes up a conversation by its id. Otherwise each prompt tells the whole story.
	Resumes bool
	// Tools says that it attaches Turn.Tools.
	Tools bool
	// AsksAlways says that no call of its own tools runs without Host.Permit, and that it passes on Host.Mail.
	// Otherwise mail follows the results of Coppice's tools, and what it writes in plan mode is thrown away.
	AsksAlways bool
	// Borrows names the built-in tools, such as Bash, that Turn.Tools must offer because its own are off.
	Borrows []string
	// Files are gitignore patterns for what it writes into its folder for itself.
	Files []string
}

// Turn is one prompt, and all that is needed to answer it.
type Turn struct {
	// Command is the program and the user's own arguments, to which an adapter adds.
	Command []string
	// Workspace starts commands in the agent's folder, with the user's environment and login.
	Workspace tool.Workspace
	// Env is that environment, for looking things up. Start passes it on, and ExtraEnv after it.
	Env, ExtraEnv []string

	// Instructions are the type's. They are the same in each turn, and go beside the program's own
	// system prompt or, where that cannot be done, before the first prompt of a conversation.
	Instructions string
	Prompt       string
	// Conversation is what an earlier turn gave to Host.Began, or "" for a new one.
	// It was last held in LastFolder, which need not be the present one.
	Conversation, LastFolder string
	// Model is in the program's own terms. When empty, the program chooses.
	Model string
	// MaxTurns bounds the model's replies. Zero is unlimited.
	MaxTurns int

	// ReadOnly is set for a type that only reads, and in plan mode.
	ReadOnly bool

	Tools Server
	// Private is a folder for this turn's files, such as settings, which no sandboxed command can reach.
	Private string
	Host    Host
	// Report replaces the last Host.Said as the agent's report, for a program whose answer comes in pieces.
	Report func(text string)
	// Watchdog is fed by Start's pipes, and held while Coppice keeps the program waiting.
	Watchdog *Watchdog
}

// ServerName is the name under which a program attaches Coppice's tools.
const ServerName = "coppice"

// Server is an MCP server on standard input and output, which needs no environment. Its calls
// are judged by Coppice, so a program need not ask about them, and they can take hours.
type Server struct {
	Command []string
	// Names are those of its tools.
	Names []string
}

// JSON returns the server in the form of .mcp.json. With alwaysLoad, Claude Code waits for its tools and shows them at once.
func (s Server) JSON() []byte {
	type entry struct {
		Command    string   `json:"command"`
		Args       []string `json:"args"`
		AlwaysLoad bool     `json:"alwaysLoad"`
	}
	text, _ := json.Marshal(map[string]map[string]entry{"mcpServers": {ServerName: {s.Command[0], s.Command[1:], true}}}) // text always has an encoding
	return text
}

// Host is what an adapter reports to. It is safe for concurrent use. A report is stored before
// it returns, and one that cannot be stored ends the turn's context.
type Host interface {
	// Began gives the conversation's id, as early as it is known.
	Began(conversation string)
	// Said gives a whole message of the model's. The last one is the agent's report.
	Said(text string)
	// Called and Returned tell of a call of any tool, Coppice's included.
	Called(Call)
	Returned(callID, text string, failed bool)
	// Used gives tokens not yet reported. With no cost, they are priced as those of model, if that is known.
	Used(model string, more chat.Usage)
	// Cost gives what the conversation has cost in all its turns. Only what exceeds the sum so far is charged.
	Cost(totalUSD float64)
	// Note tells the user something that the model did not say.
	Note(text string)

	// Permit judges a call by Coppice's rules, and may wait for a person. It returns nil,
	// or a refusal for the model to read. Asking twice about one Call.ID gives one question.
	Permit(ctx context.Context, call Call) error
	// Mail returns unread mail, or "", and takes it as read. It is for an adapter that can
	// pass text on in the middle of a turn. All other mail becomes the next prompt.
	Mail(ctx context.Context) string
}

// Call is one use of a tool. Permit knows the names and fields of Coppice's own tools: Bash{command},
// Read{file_path}, Edit{file_path}, Write{file_path}, Glob{path}, Grep{path}, WebFetch{url} and
// WebSearch. A call of any other name needs a rule or a person, as an MCP server's tool does.
type Call struct {
	ID, Name string
	// Input is a JSON object.
	Input json.RawMessage
}

// NewCall returns a call whose input has only text.
func NewCall(id, name string, fields map[string]string) Call {
	input, _ := json.Marshal(fields) // text always has an encoding
	return Call{ID: id, Name: name, Input: input}
}
