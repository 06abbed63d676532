package overlap

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/repository"
	"coppice/worktree"
)

// fetchPatience bounds how long a remote that does not answer holds up a session's snapshot.
const fetchPatience = 10 * time.Second

// shown is the latest snapshot that a session in another clone has sent. It never changes, and is
// not stored: the session sends it again to an orchestrator that lacks it.
type shown struct {
	repository.Capture
	by      protocol.Holder
	arrived time.Time
}

// elsewhere returns the session, if it is in another clone and this process has its name.
func (s *Service) elsewhere(by protocol.Holder) (record.Session, bool) {
	session, _ := s.Post.Session(by.Address)
	return session, session.Live && session.Elsewhere && session.PID == by.PID
}

func (s *Service) wantedWork(_ context.Context, by protocol.Holder) (wanted protocol.Wanted, _ error) {
	if session, ok := s.elsewhere(by); ok {
		wanted.Dir = session.Dir
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := s.shown[by.Address]; last != nil && last.by == by {
		wanted.Has = last.Capture
	}
	return wanted, nil
}

func (s *Service) commonCommits(ctx context.Context, lineage []string) ([]string, error) {
	have, err := s.Repo.Present(ctx, lineage)
	if err != nil || len(lineage) == 0 || slices.Contains(have, lineage[0]) {
		return have, err
	}
	// The session may have pulled what this clone has not heard of, which is not its work.
	target, _ := s.SessionTarget(ctx)
	patient, cancel := context.WithTimeout(ctx, fetchPatience)
	defer cancel()
	if target.Remote == "" || s.Repo.Fetch(patient, target) != nil {
		return have, nil //nolint:nilerr // the last known tip serves
	}
	return s.Repo.Present(ctx, lineage)
}

func (s *Service) showWork(ctx context.Context, request protocol.ShowRequest) (none protocol.None, err error) {
	if _, ok := s.elsewhere(request.Holder); !ok {
		return none, messaging.Refusal("no such session is live in another clone")
	}
	arrived := &shown{Capture: request.Capture, by: request.Holder, arrived: time.Now()}
	if len(request.Bundle) > 0 {
		if err := s.Repo.ReadUntrusted(ctx, bytes.NewReader(request.Bundle), request.Capture.Commit); err != nil {
			return none, err
		}
	}
	s.mu.Lock()
	s.shown[request.Address] = arrived
	s.mu.Unlock()
	s.nudge()
	return none, nil
}

// enrolElsewhere adds the checkouts of other clones to groups. Each has the latest snapshot that one of its sessions has sent.
func (s *Service) enrolElsewhere(ctx context.Context, sessions []record.Session, groups map[string][]record.Party) {
	latest, live := map[string]*shown{}, map[protocol.Holder]bool{}
	s.mu.Lock()
	for _, session := range sessions {
		if !session.Live || !session.Elsewhere {
			continue
		}
		// Two machines may use one path.
		key, by := "clone "+session.Clone+" "+session.Dir, protocol.Holder{Address: session.Address, PID: session.PID}
		groups[key], live[by] = append(groups[key], session.Party()), true
		best, own := latest[key], s.shown[by.Address]
		if own != nil && own.by == by && (best == nil || own.arrived.After(best.arrived)) {
			best = own
		}
		latest[key] = best
	}
	maps.DeleteFunc(s.shown, func(_ record.Address, last *shown) bool { return !live[last.by] })
	s.mu.Unlock()
	for key, last := range latest {
		t := s.trees[key]
		if t == nil {
			t = s.newSessionTree(ctx, key)
			t.elsewhere, s.trees[key] = true, t
		}
		if last != nil && last != t.shown {
			t.shown, t.stale = last, true
		}
	}
}

// place is scan for a snapshot that was sent.
func (s *Service) place(ctx context.Context, sent *shown, targets []worktree.Target) (seen sight, err error) {
	if sent.IsZero() {
		return sight{landing: targets[0]}, nil
	}
	work, landing, err := s.Repo.Unlanded(ctx, sent.Capture, targets)
	if err == nil {
		seen, err = s.measure(ctx, work, landing)
	}
	if err != nil {
		s.forgetShown(sent)
	}
	return seen, err
}

// forgetShown has a session send its snapshot again, since git gc may have pruned it.
func (s *Service) forgetShown(sent *shown) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shown[sent.by.Address] == sent {
		delete(s.shown, sent.by.Address)
	}
}
