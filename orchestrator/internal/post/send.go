package post

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

func (o *Office) sendAsUser(ctx context.Context, request protocol.SendRequest) ([]protocol.Receipt, error) {
	request.Reach = protocol.Unconfined
	return o.send(ctx, protocol.Entry{Party: record.User()}, request)
}

func (o *Office) sendAsPeer(ctx context.Context, request protocol.SendRequest) ([]protocol.Receipt, error) {
	if request.From == record.UserAddress {
		return nil, refuse("only a person sends as user")
	}
	from, err := o.describe(ctx, request.From)
	if err != nil {
		return nil, err
	}
	if from.Run != "" {
		request.Env = o.agents.Env(from.Run)
	}
	return o.send(ctx, from, request)
}

func (o *Office) send(ctx context.Context, from protocol.Entry, request protocol.SendRequest) ([]protocol.Receipt, error) {
	if err := checkSize(request); err != nil {
		return nil, err
	}
	// A provider may use a call's id twice.
	id := messageID(from.Address, fmt.Sprintf("%q %q %s", request.Call, request.To, request.Text))
	recipients, broadcast, err := o.recipients(ctx, from, id, request)
	if err != nil {
		return nil, err
	}
	mail := make([]record.Message, len(recipients))
	for i, to := range recipients {
		mail[i] = record.Message{
			ID: id, From: from.Party, To: to.Party, Text: request.Text, Summary: record.Subject(request.Summary), Urge: record.Revives,
		}
		if to.Reach > request.Reach { // it may finish before it reads this
			mail[i].Urge = record.Wakes
		}
		if broadcast {
			mail[i].ID, mail[i].Urge, mail[i].Note = messageID(to.Address, id), record.Wakes, "It went to all in the run."
		}
	}
	if err := o.admit(mail); err != nil {
		return nil, err
	}
	receipts := make([]protocol.Receipt, len(mail))
	for i, m := range mail {
		if receipts[i], err = o.store(m); err == nil {
			err = o.agents.Mailed(ctx, m, request)
		}
		if err != nil {
			return nil, err
		}
		receipts[i].Status = recipients[i].Status
	}
	return receipts, nil
}

// recipients keeps a repeated request to its first recipient, whatever the name means by now.
func (o *Office) recipients(ctx context.Context, from protocol.Entry, id string, request protocol.SendRequest) (_ []protocol.Entry, broadcast bool, _ error) {
	o.mu.Lock()
	earlier := o.stubs[id]
	o.mu.Unlock()
	if earlier != nil {
		to, err := o.describe(ctx, earlier.To.Address)
		return []protocol.Entry{to}, false, err
	}
	name := strings.TrimSpace(request.To)
	if run, ok := strings.CutSuffix(name, "*"); ok && (run == "" || strings.HasSuffix(run, "/")) {
		all, err := o.everyoneIn(ctx, cmp.Or(strings.TrimSuffix(run, "/"), from.Run), from)
		return all, true, err
	}
	to, err := o.resolve(ctx, from, name)
	switch {
	case err != nil:
	case to.Address == from.Address:
		err = refuse("%s is your own name", to.FullName())
	case to.Reach > request.Reach && (record.Status(to.Status).Final() || record.Status(to.Status) == record.Queued):
		err = refuse("%s has finished, and may do more than you may now, so your mail cannot resume it; tell the user", to.FullName())
	case to.Kind == record.AgentParty:
		err = o.agents.Accepts(ctx, to, request.Env)
	}
	return []protocol.Entry{to}, false, err
}

// Warn sends a notice from Coppice, once for each id. It resumes nobody, and an
// agent that is not at work does not get it.
func (o *Office) Warn(ctx context.Context, to record.Address, id, text string) error {
	return o.Deliver(ctx, to, id, record.Message{From: record.Coppice(), Text: text, Urge: record.Quiet})
}

// Tell sends a notice from Coppice, once for each id. It wakes an agent that
// sleeps, but not one that has finished.
func (o *Office) Tell(ctx context.Context, to record.Address, id, text string) error {
	return o.Deliver(ctx, to, id, record.Message{From: record.Coppice(), Text: text, Urge: record.Wakes})
}

// Deliver sends a message that Coppice made, once for each id and recipient. No limit refuses it.
func (o *Office) Deliver(ctx context.Context, address record.Address, id string, m record.Message) error {
	if err := o.awaitServed(); err != nil {
		return err
	}
	to, err := o.describe(ctx, address)
	if atWork := to.Kind != record.AgentParty || to.Dir != ""; err != nil || !to.ReadsMail() || m.Urge == record.Quiet && !atWork {
		return err
	}
	m.ID, m.To = messageID(address, "coppice "+id), to.Party
	if extra := len(m.Text) - protocol.MaxMessageBytes; extra > 0 {
		m.Text = fmt.Sprintf("%s\n[… %d bytes left out]", m.Text[:protocol.MaxMessageBytes], extra)
	}
	if _, err := o.store(m); err != nil {
		return err
	}
	return o.agents.Mailed(ctx, m, protocol.SendRequest{})
}

func messageID(owner record.Address, call string) string {
	sum := sha256.Sum256([]byte(string(owner) + " " + call))
	return fmt.Sprintf("m%x", sum[:10])
}

// store puts a message on disk and then in its mailbox, unless it has been there.
func (o *Office) store(m record.Message) (protocol.Receipt, error) {
	box := o.lockedBox(m.To.Address)
	box.storing.Lock()
	defer box.storing.Unlock()
	o.mu.Lock()
	known := o.stubs[m.ID]
	m.Seq, m.Time = box.last+1, time.Now()
	o.mu.Unlock()
	if known == nil {
		if err := add(o, record.Mail, m.To.Address, m); err != nil {
			return protocol.Receipt{}, err
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if known == nil {
		known = o.file(m)
	}
	return o.receipt(known), nil
}

// file takes note of a stored message. It needs o.mu.
func (o *Office) file(m record.Message) *stub {
	box := o.box(m.To.Address)
	if box.last = max(box.last, m.Seq); m.Seq > box.mark.Through {
		box.unread = append(box.unread, m)
	}
	s := &stub{from: m.From.Address, seq: m.Seq, Receipt: protocol.Receipt{
		ID: m.ID, To: m.To, Time: m.Time, Summary: strings.Clone(cmp.Or(m.Summary, record.Subject(m.Text))),
	}}
	o.stubs[m.ID] = s
	if m.From.Kind != record.CoppiceParty {
		sender := o.box(m.From.Address)
		sender.sent = append(sender.sent, s)
		o.count(m)
	}
	box.announce()
	return s
}

// receipt needs o.mu.
func (o *Office) receipt(s *stub) protocol.Receipt {
	receipt := s.Receipt
	receipt.Read = s.seq <= o.box(s.To.Address).mark.Through
	return receipt
}
