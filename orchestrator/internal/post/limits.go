package post

import (
	"strings"
	"time"

	"golang.org/x/time/rate"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// These bind agents and sessions. People are bound by size alone.
const (
	sendBurst     = 100
	sendPerSecond = 2
	maxUnread     = 1000
	// maxAnswers is how often one may write to another in answer to mail, until
	// a person writes to either, or it has not for rallyPause.
	maxAnswers = 25
	rallyPause = time.Hour
)

// rally counts the messages from one mailbox to another that followed new mail
// from anyone, so that a ring is stopped like a pair, and a stream is not.
type rally struct {
	answers int
	heard   int // the sender's count at its last message
	last    time.Time
}

func checkSize(request protocol.SendRequest) error {
	switch {
	case request.Call == "":
		return refuse("the request has no id")
	case len(request.Text) > protocol.MaxMessageBytes:
		return refuse("the message is longer than the limit of %d KiB; put the details in a file, and send its path", protocol.MaxMessageBytes>>10)
	case strings.TrimSpace(request.Text) == "":
		return refuse("the message is empty")
	}
	return nil
}

// admit applies the limits to the messages of one request. A repeat is not refused.
func (o *Office) admit(mail []record.Message) error {
	from := mail[0].From
	o.mu.Lock()
	defer o.mu.Unlock()
	if from.Kind == record.PersonParty || o.stubs[mail[0].ID] != nil {
		return nil
	}
	sender := o.box(from.Address)
	for _, m := range mail {
		if m.To.Kind != record.PersonParty && o.nextRally(m, time.Now()).answers > maxAnswers {
			return refuse("you have answered %s %d times with no word from a person, so this message was not sent; "+
				"decide by yourself, or tell the user where you two stand; a `coppice send` to either of you lifts this", m.To.FullName(), maxAnswers)
		}
		if len(o.box(m.To.Address).unread) >= maxUnread {
			return refuse("%s has %d unread messages, and takes no more until it has read some", m.To.FullName(), maxUnread)
		}
	}
	if sender.limiter == nil {
		sender.limiter = rate.NewLimiter(sendPerSecond, sendBurst)
	}
	if !sender.limiter.Allow() {
		return refuse("you are sending faster than the limit of %d messages at once and %d a second; say more in fewer", sendBurst, sendPerSecond)
	}
	return nil
}

// nextRally returns the rally as it would be after m. It needs o.mu.
func (o *Office) nextRally(m record.Message, now time.Time) rally {
	sender, recipient := o.box(m.From.Address), o.box(m.To.Address)
	r := sender.rallies[m.To.Address]
	if now.Sub(r.last) > rallyPause || sender.guided.After(r.last) || recipient.guided.After(r.last) {
		r.answers = 0
	}
	if sender.heard != r.heard {
		r.answers++
	}
	r.heard, r.last = sender.heard, now
	return r
}

// count follows rallies. It sees each message again after a restart, and needs o.mu.
func (o *Office) count(m record.Message) {
	sender, recipient := o.box(m.From.Address), o.box(m.To.Address)
	if m.From.Kind == record.PersonParty {
		recipient.guided = m.Time
		return
	}
	if sender.rallies == nil {
		sender.rallies = map[record.Address]rally{}
	}
	sender.rallies[m.To.Address] = o.nextRally(m, m.Time)
	recipient.heard++
}
