package loop

import (
	"context"
	"errors"
	"slices"
)

// Mailbox holds an agent's mail.
type Mailbox interface {
	// Deliver passes the unread mail to store, and marks as read what that has
	// stored. After a crash it may pass the same inputs again.
	Deliver(ctx context.Context, store func([]Input) error) error
	// Await returns when there is unread mail.
	Await(ctx context.Context) error
}

// listen stores the mail and events that have arrived. If the model has
// finished but is held, it waits for some.
func (l *Loop) listen(ctx context.Context) error {
	for {
		posted, held := l.Events.take()
		err := l.takeInputs(ctx, posted)
		if err == nil && l.Mail != nil {
			err = l.takeMail(ctx, held == nil && l.History.Finished())
		}
		if err != nil || held == nil || !l.History.Finished() {
			return err
		}
		if err := l.idle(ctx, held); err != nil {
			return err
		}
	}
}

var errLeftUnread = errors.New("left unread")

// takeMail leaves the mail unread if the agent is about to end, and all of it is quiet.
func (l *Loop) takeMail(ctx context.Context, ending bool) error {
	err := l.Mail.Deliver(ctx, func(mail []Input) error {
		if ending && !slices.ContainsFunc(mail, func(m Input) bool { return !m.Quiet }) {
			return errLeftUnread
		}
		return l.takeInputs(ctx, mail)
	})
	if errors.Is(err, errLeftUnread) {
		return nil
	}
	return err
}

// idle returns when there is mail, or changed is closed.
func (l *Loop) idle(ctx context.Context, changed <-chan struct{}) error {
	mail := make(chan error, 1)
	if l.Mail != nil {
		briefly, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() { mail <- l.Mail.Await(briefly) }()
	}
	select {
	case <-changed:
		return nil
	case err := <-mail:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
