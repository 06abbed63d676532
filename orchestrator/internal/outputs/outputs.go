// Package outputs stores the files and notes that agents leave for people.
package outputs

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// Runs is the engine.
type Runs interface {
	// Holder names the agent whose current attempt ref is, and refuses any other attempt.
	Holder(ref record.AttemptRef) (string, error)
	Header(run string) (record.Run, error)
	Notify(run, text string)
}

// Store is the only writer of artifacts and notes.
type Store struct {
	Bus  *messaging.Bus
	Runs Runs

	writing sync.Mutex
}

// Serve answers requests until ctx ends.
func (s *Store) Serve(ctx context.Context) error {
	return errors.Join(
		record.Artifacts.Create(ctx, s.Bus),
		protocol.KeepArtifact.Handle(ctx, s.Bus, s.keep),
		protocol.ListArtifacts.Handle(ctx, s.Bus, s.list),
		protocol.ReadArtifact.Handle(ctx, s.Bus, s.read),
		protocol.LeaveNote.Handle(ctx, s.Bus, s.leaveNote),
		protocol.DismissNote.Handle(ctx, s.Bus, s.dismiss),
	)
}

func refusal(format string, args ...any) error {
	return messaging.Refusal(fmt.Sprintf(format, args...))
}

// idOf is the same when a request is repeated.
func idOf(prefix string, task record.TaskRef, text string) string {
	sum := sha256.Sum256([]byte(task.Key() + " " + text))
	return fmt.Sprintf("%s-%s%x", task.Run, prefix, sum[:5])
}

// maxNotes keeps one run from burying what waits in the inbox.
const maxNotes = 20

func (s *Store) leaveNote(ctx context.Context, request protocol.TextRequest) (none protocol.None, _ error) {
	agent, err := s.Runs.Holder(request.Attempt)
	if err != nil {
		return none, err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	note := record.Note{ID: idOf("n", request.Attempt.TaskRef, request.Text), Run: request.Attempt.Run, Agent: agent, Text: request.Text, Time: time.Now()}
	notes, err := record.LoadNotes(ctx, s.Bus, note.Run)
	if err != nil || slices.ContainsFunc(notes, func(n record.Note) bool { return n.ID == note.ID }) {
		return none, err
	}
	if len(notes) >= maxNotes {
		return none, refusal("the inbox holds %d notes of this run, which is the limit; put yours in your last message", len(notes))
	}
	if err := record.Notes.Add(ctx, s.Bus, record.NoteKey(note.Run, note.ID), note); err != nil {
		return none, err
	}
	s.Runs.Notify(note.Run, fmt.Sprintf("%s left a note in the inbox: %s", agent, record.Subject(note.Text)))
	return none, nil
}

func (s *Store) dismiss(ctx context.Context, id string) (none protocol.None, _ error) {
	notes, err := record.LoadNotes(ctx, s.Bus, record.Every)
	for _, note := range notes {
		if note.ID == id {
			return none, record.Notes.Delete(ctx, s.Bus, record.NoteKey(note.Run, note.ID))
		}
	}
	return none, err
}

// Collect removes the artifacts of runs that are old or discarded. A note stays until it is dismissed.
func (s *Store) Collect(ctx context.Context, request protocol.CollectRequest) (removed []protocol.Collected, _ error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	all, err := record.LoadArtifacts(ctx, s.Bus, record.Every)
	if err != nil {
		return nil, err
	}
	spent := map[string]bool{}
	for _, a := range all {
		if _, judged := spent[a.Run]; !judged {
			if spent[a.Run], err = s.collectRun(ctx, a.Run, request); err != nil {
				return nil, err
			}
		}
		if spent[a.Run] {
			removed = append(removed, protocol.Collected{Kind: "artifact", Name: a.Run + "/" + a.Agent + "/" + a.Name, Bytes: a.Bytes})
		}
	}
	return removed, nil
}

// collectRun removes the contents first, so that a crash leaves nothing that the next time would miss.
func (s *Store) collectRun(ctx context.Context, id string, request protocol.CollectRequest) (spent bool, _ error) {
	run, err := s.Runs.Header(id)
	spent = err == nil && run.Status != record.Running && (run.Ended.Before(request.Before) || slices.Contains(request.Discard, id))
	if !spent || request.DryRun {
		return spent, err
	}
	if err := record.Contents.Delete(ctx, s.Bus, record.ContentKey(id, record.Every)); err != nil {
		return false, err
	}
	return true, record.Artifacts.Delete(ctx, s.Bus, record.ArtifactKey(id, record.Every))
}
