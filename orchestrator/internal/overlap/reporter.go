package overlap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/repository"
)

const (
	// askEvery is how often a session whose files are at rest asks whether the orchestrator has them.
	askEvery = 2 * time.Second
	// maxBundle bounds a snapshot, which travels in one request and so in memory.
	maxBundle = 16 << 20
)

var errBundleTooLarge = fmt.Errorf("it has over %d MiB that the orchestrator's clone lacks", maxBundle>>20)

// Reporter runs in a session's own process. While the orchestrator is in another clone, it watches the
// session's checkout and sends the snapshots. They go in requests, so it needs no right to the object store.
type Reporter struct {
	Repo    *repository.Repo
	Session protocol.Holder
	// Scratch is a folder of its own, for a private index.
	Scratch string
	// Warn is told when the work stops being compared.
	Warn func(text string)

	changed chan struct{}
	// watch is that of dir, or nil if that is no checkout.
	dir   string
	watch *watch
	// stale is set when the files may differ from latest.
	stale  bool
	latest repository.Capture
	// oversized is the snapshot that was too large to send.
	oversized repository.Capture
	failures  int
}

// Run reports over bus until ctx ends. One call at a time may run.
func (r *Reporter) Run(ctx context.Context, bus *messaging.Bus) {
	r.changed = make(chan struct{}, 1)
	defer r.follow(ctx, "")
	for ctx.Err() == nil {
		began := time.Now()
		err := r.report(ctx, bus)
		rest, idle := max(restTime, time.Since(began)), askEvery
		if errors.Is(err, repository.ErrMoving) {
			idle = 0
		} else if r.note(ctx, err); err != nil {
			rest, idle = askEvery, 0
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(rest, askEvery)):
		}
		select {
		case <-ctx.Done():
		case <-r.changed:
			r.stale = true
		case <-time.After(idle):
		}
	}
}

// note warns once of a failure that lasts. An orchestrator that is away is none.
func (r *Reporter) note(ctx context.Context, err error) {
	if err == nil {
		r.failures = 0
	} else if ctx.Err() == nil && !errors.Is(err, messaging.ErrDisconnected) {
		if r.failures++; r.failures == maxFailures {
			r.warn(err)
		}
	}
}

func (r *Reporter) warn(err error) {
	r.Warn("the work in this checkout is left out of conflict warnings: " + err.Error())
}

// report brings the orchestrator up to date.
func (r *Reporter) report(ctx context.Context, bus *messaging.Bus) error {
	wanted, err := protocol.WantedWork.Call(ctx, bus, r.Session)
	if err != nil {
		return err
	}
	if r.follow(ctx, wanted.Dir); r.watch == nil {
		return nil
	}
	if r.stale {
		blind := !r.watch.arm(ctx)
		if r.latest, err = r.watch.folder.Capture(ctx); err != nil {
			return err
		}
		r.stale = blind
	}
	if r.latest == wanted.Has || r.latest == r.oversized {
		return nil
	}
	request := protocol.ShowRequest{Holder: r.Session, Capture: r.latest}
	request.Bundle, err = r.bundle(ctx, bus, wanted.Has)
	if errors.Is(err, errBundleTooLarge) {
		if r.oversized.IsZero() {
			r.warn(err)
		}
		request.Capture, err = repository.Capture{}, nil // an older snapshot would mislead
	}
	if err == nil {
		_, err = protocol.ShowWork.Call(ctx, bus, request)
	}
	if err != nil {
		r.stale = true // git gc may have pruned it
	} else if r.oversized = (repository.Capture{}); request.Capture.IsZero() {
		r.oversized = r.latest
	}
	return err
}

// bundle returns what the orchestrator lacks of the latest snapshot, given the last that it has.
func (r *Reporter) bundle(ctx context.Context, bus *messaging.Bus, has repository.Capture) ([]byte, error) {
	have := []string{has.Base}
	if has.Base != r.latest.Base || r.failures > 0 {
		lineage, err := r.Repo.Lineage(ctx, r.latest.Base)
		if err != nil {
			return nil, err
		}
		if have, err = protocol.CommonCommits.Call(ctx, bus, lineage); err != nil {
			return nil, err
		}
	}
	var bundle boundedBuffer
	_, err := r.Repo.WriteBundle(ctx, &bundle, r.latest.Commit, have)
	if bundle.overflowed { // git says only that its pipe broke
		return nil, errBundleTooLarge
	}
	return bundle.content.Bytes(), err
}

// follow moves the watch to dir, or ends it for "".
func (r *Reporter) follow(ctx context.Context, dir string) {
	if dir == r.dir {
		return
	}
	if r.watch != nil {
		r.watch.close()
		_ = os.RemoveAll(r.Scratch) // the next session of this name uses what stays
	}
	if r.dir, r.watch, r.stale = dir, nil, true; dir == "" {
		return
	}
	folder, err := r.Repo.OpenFolder(ctx, dir, r.Scratch)
	if err != nil {
		if ctx.Err() == nil {
			r.warn(err)
		}
		return
	}
	changed := r.changed
	r.watch = newWatch(folder, func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
}

// boundedBuffer takes at most maxBundle bytes.
type boundedBuffer struct {
	content    bytes.Buffer
	overflowed bool
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.overflowed = b.overflowed || b.content.Len()+len(p) > maxBundle; b.overflowed {
		return 0, errBundleTooLarge
	}
	return b.content.Write(p)
}
