package orchestrator

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// MaxMessageBytes bounds a message's text.
const MaxMessageBytes = protocol.MaxMessageBytes

// Agent is an agent or a session in the directory.
type Agent struct {
	Name string `json:"name"`
	// FullName is unique: RUN/NAME, or session/NAME.
	FullName string `json:"full_name"`
	// Kind is "agent", "session", or "command" for a task that has no model and reads no mail.
	Kind string `json:"kind"`
	// Status is the task's, or for a session "online" or "away".
	Status string `json:"status"`
	Run    string `json:"run,omitempty"`
	// Type is an agent's type, or a session's program.
	Type     string   `json:"type,omitempty"`
	Task     string   `json:"task"`
	WaitsFor string   `json:"waits_for,omitempty"`
	Dir      string   `json:"dir,omitempty"`
	Files    []string `json:"files"`
	Unread   int      `json:"unread"`
}

// Agents lists the sessions, and the agents of the active runs and of the latest.
// Given a run, it lists that run's alone.
func (c *Client) Agents(ctx context.Context, run string) ([]Agent, error) {
	entries, err := call(ctx, c, protocol.Directory, protocol.DirectoryRequest{Run: run, Latest: run == ""})
	list := []Agent{}
	for _, e := range entries {
		agent := Agent{
			Name: e.Name, FullName: e.FullName(), Kind: string(e.Kind), Status: e.Status, Run: e.Run, Type: e.Type,
			Task: e.Task, WaitsFor: e.WaitsFor, Dir: e.Dir, Files: append([]string{}, e.Files...), Unread: e.Unread,
		}
		if !e.ReadsMail() {
			agent.Kind = "command"
		}
		if run == "" || e.Run == run {
			list = append(list, agent)
		}
	}
	return list, err
}

// Receipt is what a sender knows of a message.
type Receipt struct {
	ID      string    `json:"id"`
	To      string    `json:"to"`
	Time    time.Time `json:"time"`
	Summary string    `json:"summary"`
	Read    bool      `json:"read"`
	// Outlook says when the message will be read. Only Send sets it.
	Outlook string `json:"outlook,omitempty"`
}

func receiptsOf(receipts []protocol.Receipt) []Receipt {
	list := make([]Receipt, len(receipts))
	for i, r := range receipts {
		list[i] = Receipt{ID: r.ID, To: r.To.FullName(), Time: r.Time, Summary: r.Summary, Read: r.Read}
		if r.Status != "" {
			list[i].Outlook = r.Outlook()
		}
	}
	return list
}

// Send mails an agent or a session as the user, or with "RUN/*" all in a run. It
// returns when the message is on disk, with a receipt for each recipient. An
// agent that sleeps or has finished is resumed, if need be with this client's environment.
func (c *Client) Send(ctx context.Context, to, text string) ([]Receipt, error) {
	text = text[:min(len(text), MaxMessageBytes+1)] // enough to be refused
	receipts, err := call(ctx, c, protocol.SendAsUser, protocol.SendRequest{Call: rand.Text(), To: to, Text: text, Env: c.options.Env})
	return receiptsOf(receipts), err
}

// Sent lists the user's latest messages, oldest first.
func (c *Client) Sent(ctx context.Context) ([]Receipt, error) {
	receipts, err := call(ctx, c, protocol.Sent, protocol.SentRequest{From: record.UserAddress})
	return receiptsOf(receipts), err
}

// AwaitRead returns when the user's message with this id has been read.
func (c *Client) AwaitRead(ctx context.Context, id string) error {
	for {
		receipts, err := call(ctx, c, protocol.Sent, protocol.SentRequest{From: record.UserAddress, ID: id, Wait: time.Minute})
		if err != nil || receipts[0].Read {
			return err
		}
	}
}

// Message is mail to the user.
type Message struct {
	ID   string    `json:"id"`
	From string    `json:"from"`
	Time time.Time `json:"time"`
	Text string    `json:"text"`
}

// Mail passes the user's unread mail to show, oldest first, and once that has
// succeeded marks it as read. With all, it includes what was read before.
func (c *Client) Mail(ctx context.Context, all bool, show func([]Message) error) error {
	unread, err := call(ctx, c, protocol.Fetch, protocol.FetchRequest{Address: record.UserAddress})
	if err != nil {
		return err
	}
	mail := unread.Messages
	if all || len(mail) < unread.Count {
		if mail, _, err = c.userMail(ctx, 0); err != nil {
			return err
		}
		mail = slices.DeleteFunc(mail, func(m record.Message) bool { return !all && m.Seq < unread.Messages[0].Seq })
	}
	list := make([]Message, len(mail))
	for i, m := range mail {
		list[i] = Message{ID: m.ID, From: m.From.FullName(), Time: m.Time, Text: m.Text}
	}
	if err := show(list); err != nil || len(mail) == 0 {
		return err
	}
	_, err = call(ctx, c, protocol.MarkRead, protocol.MarkRequest{Address: record.UserAddress, Through: mail[len(mail)-1].Seq})
	return err
}

func (c *Client) userMail(ctx context.Context, after messaging.Position) (mail []record.Message, last messaging.Position, err error) {
	err = c.withBus(ctx, func(bus *messaging.Bus) (err error) {
		mail, last, err = record.Mail.Read(ctx, bus, string(record.UserAddress), after)
		return err
	})
	return mail, last, err
}
