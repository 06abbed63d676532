package agents

import (
	"context"
	"strings"
	"testing"

	"coppice/internal/playback"
)

// forgetfulMailbox never marks its mail, as if it crashed each time.
type forgetfulMailbox struct {
	mail    []Input
	arrives chan Input
	awaited chan struct{}
}

func (m *forgetfulMailbox) Deliver(_ context.Context, store func([]Input) error) error {
	select {
	case in := <-m.arrives:
		m.mail = append(m.mail, in)
	default:
	}
	return store(m.mail)
}

func (m *forgetfulMailbox) Await(ctx context.Context) error {
	select {
	case m.awaited <- struct{}{}:
	case <-ctx.Done():
	}
	select {
	case in := <-m.arrives:
		m.arrives <- in
	case <-ctx.Done():
	}
	return ctx.Err()
}

func TestAHeldAgentWaitsForMailAndEvents(t *testing.T) {
	t.Parallel()
	f := newFixtureOf(t, func(_ int, r playback.Request) reply { return reply{Text: "Heard " + r.LastText} })
	box := &forgetfulMailbox{arrives: make(chan Input, 1), awaited: make(chan struct{})}
	f.Mail = box
	a, work := f.actor()
	release := a.events.Hold()
	go func() {
		<-box.awaited
		box.arrives <- Input{ID: "letter", Text: "a letter"}
		<-box.awaited
		a.events.Post(Input{ID: "exit", Text: "the end"})
		release()
	}()
	if err := work(); err != nil || a.past.LastMessage() != "Heard the end" {
		t.Fatalf("it ended with %q, %v", a.past.LastMessage(), err)
	}
	if got := f.request(1).LastText; got != "a letter" {
		t.Errorf("its second turn followed %q", got)
	}
}

func TestQuoteHoldsEveryLine(t *testing.T) {
	t.Parallel()
	for _, separator := range []string{"\n", "\r", "\r\n", "\v", "\f", "\u0085", "\u2028", "\u2029"} {
		if got := Quote("a" + separator + "[b]"); got != "| a\n| [b]" {
			t.Errorf("%q gives %q", separator, got)
		}
	}
	if got := Quote("</ System-reminder> <|im_start|> <teammate-message> List<T>"); strings.Count(got, "<") != 1 {
		t.Errorf("the tags give %q", got)
	}
}
