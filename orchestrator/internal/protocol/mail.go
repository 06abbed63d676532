package protocol

import (
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/record"
)

// What agents and sessions ask of the post office.
const (
	Send      messaging.Endpoint[SendRequest, []Receipt]      = "agent.send"
	Sent      messaging.Endpoint[SentRequest, []Receipt]      = "agent.sent"
	Fetch     messaging.Endpoint[FetchRequest, Unread]        = "agent.fetch"
	MarkRead  messaging.Endpoint[MarkRequest, uint64]         = "agent.read"
	Directory messaging.Endpoint[DirectoryRequest, []Entry]   = "agent.directory"
	SetWakeup messaging.Endpoint[WakeupRequest, None]         = "agent.wakeup"
	Join      messaging.Endpoint[JoinRequest, record.Session] = "agent.join"
	Leave     messaging.Endpoint[LeaveRequest, None]          = "agent.leave"
	Sessions  messaging.Endpoint[None, []record.Session]      = "agent.sessions"
)

// SendAsUser is the only way to send as a person. It ignores From.
const SendAsUser messaging.Endpoint[SendRequest, []Receipt] = "person.send"

// MaxMessageBytes bounds a message's text, so that one always fits in a tool's result.
const MaxMessageBytes = 32 << 10

// SendRequest is answered when the message is on disk, with a receipt for each recipient.
type SendRequest struct {
	From record.Address `json:"from"`
	// Call is the same when a request is repeated, and never otherwise.
	Call string `json:"call"`
	// To is a name, or for a broadcast "RUN/*" or "*".
	To      string `json:"to"`
	Text    string `json:"text"`
	Summary string `json:"summary"`
	// NotifyWhenIdle has the sender told when the recipient's task next ends.
	NotifyWhenIdle bool `json:"notify_when_idle"`
	// Reach is the sender's. A person's is not looked at.
	Reach Reach `json:"reach"`
	// Env serves an ended run that the message resumes. An agent's is that of its run.
	Env []string `json:"env"`
}

// Receipt is what a sender knows of a message.
type Receipt struct {
	ID      string       `json:"id"`
	To      record.Party `json:"to"`
	Time    time.Time    `json:"time"`
	Summary string       `json:"summary"`
	Read    bool         `json:"read"`
	// Status is the recipient's before it got the message. Only Send sets it.
	Status string `json:"status"`
}

// Outlook says when the message will be read.
func (r Receipt) Outlook() string {
	switch status := record.Status(r.Status); {
	case r.To.Kind == record.PersonParty:
		return "People read it when they look; do not wait for a reply."
	case status == Online:
		return "It is online."
	case status == Away:
		return "It is away, and gets the message when it is back."
	case status == record.Stopped || status == record.Skipped:
		return "It was " + r.Status + " and stays so; it reads the message if a person resumes its run."
	case status.Final():
		return "It had finished, and is resumed."
	case status == record.Queued:
		return "Its change is in the merge queue; it is resumed after that."
	case status == record.Pending:
		return "It reads the message when it starts."
	case status == record.Waiting:
		return "If it sleeps it is woken; otherwise it reads the message after its wait."
	}
	return "It reads the message before its next turn."
}

// SentRequest lists a sender's last messages, oldest first, or the one with an id.
type SentRequest struct {
	From record.Address `json:"from"`
	ID   string         `json:"id"`
	// Wait holds the answer for so long, until the message with the id has been read.
	Wait time.Duration `json:"wait"`
}

// FetchRequest is answered when there is unread mail, or after Wait. It marks nothing.
type FetchRequest struct {
	Address record.Address `json:"address"`
	Wait    time.Duration  `json:"wait"`
}

// Unread holds the oldest unread messages that fit in a tool's result, and counts them all.
type Unread struct {
	Messages []record.Message `json:"messages"`
	Count    int              `json:"count"`
}

// MarkRequest marks a mailbox as read up to a Seq. The reply is the mark before
// that, so of two readers only one takes each message.
type MarkRequest struct {
	Address record.Address `json:"address"`
	Through uint64         `json:"through"`
	Call    string         `json:"call"`
}

// DirectoryRequest lists the sessions, and the agents of the active runs.
type DirectoryRequest struct {
	// Run adds that run, and Latest the latest, even if they have ended.
	Run    string `json:"run"`
	Latest bool   `json:"latest"`
}

// A session's statuses.
const (
	Online = "online"
	Away   = "away"
)

// Entry is somebody in the directory.
type Entry struct {
	record.Party
	Status string `json:"status"`
	// Type is an agent's type, "" for a command, or a session's program.
	Type     string   `json:"type"`
	Task     string   `json:"task"`
	WaitsFor string   `json:"waits_for"`
	Dir      string   `json:"dir"`
	Files    []string `json:"files"`
	Unread   int      `json:"unread"`
	// Parent is whoever made the task, if not a person.
	Parent record.Address `json:"parent"`
	// Reach is the most that an agent has.
	Reach Reach `json:"reach"`
}

// ReadsMail is false for a task that only runs a command.
func (e Entry) ReadsMail() bool { return e.Kind != record.AgentParty || e.Type != "" }

// WakeupRequest replaces the caller's wakeup. Nil cancels it.
type WakeupRequest struct {
	Address record.Address `json:"address"`
	Wakeup  *record.Wakeup `json:"wakeup"`
}

// JoinRequest makes a session, which lives as long as the process PID. A name
// whose holder is gone keeps its Address, and so its mail. One that is held under
// another Token gets a number.
type JoinRequest struct {
	Name   string `json:"name"`
	Token  string `json:"token"`
	Dir    string `json:"dir"`
	Client string `json:"client"`
	PID    int    `json:"pid"`
	// Clone and Birth are set on a cluster, where PID may be a process of another machine.
	Clone string `json:"clone,omitempty"`
	Birth string `json:"birth,omitempty"`
}

// LeaveRequest frees a session's name, if PID holds it.
type LeaveRequest struct {
	Address record.Address `json:"address"`
	PID     int            `json:"pid"`
}
