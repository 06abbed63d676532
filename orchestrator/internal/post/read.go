package post

import (
	"context"
	"slices"
	"time"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

const (
	// batchBytes of framed mail fit in a tool's result.
	batchBytes = 90_000
	// listedReceipts is how many of its last messages a sender is shown.
	listedReceipts = 50
)

func (o *Office) fetch(_ context.Context, request protocol.FetchRequest) (protocol.Unread, error) {
	var unread []record.Message // never changed in place
	err := o.await(request.Address, request.Wait, func(box *mailbox) bool {
		unread = box.unread
		return len(unread) > 0
	})
	fit := min(1, len(unread))
	if len(unread) > 1 {
		for size := len(unread[0].Framed()); fit < len(unread); fit++ {
			if size += len("\n\n") + len(unread[fit].Framed()); size > batchBytes {
				break
			}
		}
	}
	return protocol.Unread{Messages: unread[:fit], Count: len(unread)}, err
}

func (o *Office) markRead(_ context.Context, request protocol.MarkRequest) (before uint64, _ error) {
	box := o.lockedBox(request.Address)
	box.marking.Lock()
	defer box.marking.Unlock()
	o.mu.Lock()
	old, through := box.mark, min(request.Through, box.last)
	o.mu.Unlock()
	if request.Call != "" && request.Call == old.Call && through == old.Through {
		return old.Before, nil
	}
	if through <= old.Through {
		return old.Through, nil
	}
	mark := record.Mark{Address: request.Address, Through: through, Call: request.Call, Before: old.Through}
	if err := add(o, record.Marks, request.Address, mark); err != nil {
		return 0, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	box.mark = mark
	if first := slices.IndexFunc(box.unread, func(m record.Message) bool { return m.Seq > through }); first >= 0 {
		box.unread = box.unread[first:]
	} else {
		box.unread = nil
	}
	box.announce()
	return old.Through, nil
}

func (o *Office) listSent(_ context.Context, request protocol.SentRequest) (receipts []protocol.Receipt, err error) {
	o.mu.Lock()
	one, sent := o.stubs[request.ID], o.box(request.From).sent
	for _, s := range sent[max(0, len(sent)-listedReceipts):] {
		receipts = append(receipts, o.receipt(s))
	}
	o.mu.Unlock()
	if request.ID == "" {
		return receipts, nil
	}
	if one == nil || one.from != request.From {
		return nil, refuse("you have sent no message %.40q", request.ID)
	}
	err = o.await(one.To.Address, request.Wait, func(*mailbox) bool {
		receipts = []protocol.Receipt{o.receipt(one)}
		return receipts[0].Read
	})
	return receipts, err
}

// Urging returns the Seq of a mailbox's last unread message with at least this urge, or zero.
func (o *Office) Urging(address record.Address, urge record.Urge) uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	if box := o.boxes[address]; box != nil {
		for _, m := range slices.Backward(box.unread) {
			if m.Urge >= urge {
				return m.Seq
			}
		}
	}
	return 0
}

// Unanswered returns the tasks that have unread mail which revives.
func (o *Office) Unanswered() (tasks []record.TaskRef) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for address, box := range o.boxes {
		if ref, ok := address.Task(); ok && slices.ContainsFunc(box.unread, func(m record.Message) bool { return m.Urge == record.Revives }) {
			tasks = append(tasks, ref)
		}
	}
	return tasks
}

// Collect empties the mailboxes whose mail has all been read, and is older than the request says.
func (o *Office) Collect(ctx context.Context, request protocol.CollectRequest) (removed []protocol.Collected, _ error) {
	newest := map[record.Party]time.Time{}
	o.mu.Lock()
	for _, s := range o.stubs {
		if s.Time.After(newest[s.To]) {
			newest[s.To] = s.Time
		}
	}
	o.mu.Unlock()
	for to, last := range newest {
		if last.After(request.Before) {
			continue
		}
		emptied, err := o.empty(ctx, to.Address, request.DryRun)
		if err != nil {
			return nil, err
		}
		if emptied {
			removed = append(removed, protocol.Collected{Kind: "mail", Name: to.FullName()})
		}
	}
	return removed, nil
}

// empty leaves the mark, from which the mailbox's numbers go on.
func (o *Office) empty(ctx context.Context, address record.Address, dryRun bool) (bool, error) {
	box := o.lockedBox(address)
	box.storing.Lock()
	defer box.storing.Unlock()
	if stored, err := record.Mail.Has(ctx, o.bus, string(address)); err != nil || !stored || o.Urging(address, record.Quiet) > 0 {
		return false, err
	}
	if dryRun {
		return true, nil
	}
	if err := record.Mail.Delete(ctx, o.bus, string(address)); err != nil {
		return false, err
	}
	o.forget(address)
	return true, nil
}

// forget drops what is remembered of a mailbox's messages, as a restart would.
func (o *Office) forget(address record.Address) {
	o.mu.Lock()
	defer o.mu.Unlock()
	gone, senders := func(s *stub) bool { return s.To.Address == address }, map[record.Address]bool{}
	for id, s := range o.stubs {
		if gone(s) {
			delete(o.stubs, id)
			senders[s.from] = true
		}
	}
	for sender := range senders {
		o.box(sender).sent = slices.DeleteFunc(o.box(sender).sent, gone)
	}
}
