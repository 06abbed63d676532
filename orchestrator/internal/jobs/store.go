package jobs

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"coppice/messaging"
	"coppice/orchestrator/internal/record"
	"coppice/scheduler"
)

// keptSteps bounds a job's history. A firing takes two steps.
const keptSteps = 20_000

// NewID returns an id for a job or a run.
func NewID() string { return IDFor(rand.Text()) }

// IDFor returns the id that follows from a request's identity, so that a repeat finds what the first one made.
func IDFor(identity ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(identity, "\x00")))
	// It starts with a letter, so that nothing reads it as a number.
	return string(rune('a'+sum[0]%26)) + strings.ToLower(base32.StdEncoding.EncodeToString(sum[1:6]))
}

func (s *Service) load() error {
	if err := errors.Join(record.Jobs.Create(s.ctx, s.Bus), record.JobSteps.Create(s.ctx, s.Bus), record.JobCosts.Create(s.ctx, s.Bus)); err != nil {
		return err
	}
	definitions, err := record.Jobs.Latest(s.ctx, s.Bus)
	if err != nil {
		return err
	}
	steps, err := record.JobSteps.Latest(s.ctx, s.Bus)
	if err != nil {
		return err
	}
	latest := map[string]record.JobStep{}
	for _, step := range steps {
		latest[step.Job] = step
	}
	for _, definition := range definitions {
		plan, err := PlanOf(definition)
		if err != nil { // its zone, say, is unknown to this build
			s.Log.Printf("job %s is left out: %v", definition.Name, err)
			continue
		}
		j := &job{step: latest[definition.ID]}
		j.step.Ended = nil // it is in the history already
		s.adopt(j, definition, plan)
	}
	return nil
}

// adopt puts a stored definition in force.
func (s *Service) adopt(j *job, definition record.Job, plan scheduler.Plan) {
	s.countFile(definition.Path, 1)
	s.countFile(j.Path, -1)
	j.Job, j.plan = definition, plan
	if state := &j.step.State; state.Cursor.Before(j.Since) {
		state.Cursor, state.Spent = j.Since, j.Cron == record.Manual
	}
	s.byID[j.ID], s.byName[j.Name] = j, j
	s.table.Put(j.ID, plan, j.step.State)
}

func (s *Service) countFile(path string, n int) {
	if path == "" {
		return
	}
	before := len(s.files)
	if s.files[path] += n; s.files[path] == 0 {
		delete(s.files, path)
	}
	if len(s.files) != before {
		s.Protect(slices.Collect(maps.Keys(s.files)))
	}
}

func (s *Service) storeDefinition(definition record.Job) error {
	last, err := record.Jobs.End(s.ctx, s.Bus, definition.ID)
	if err == nil {
		_, err = record.Jobs.Append(s.ctx, s.Bus, definition.ID, last, definition)
	}
	return s.stored(err)
}

// remove forgets a job and its history. A run of it goes on.
func (s *Service) remove(j *job) error {
	if err := errors.Join(record.Jobs.Delete(s.ctx, s.Bus, j.ID), record.JobSteps.Delete(s.ctx, s.Bus, j.ID)); err != nil {
		return s.stored(err)
	}
	s.table.Remove(j.ID)
	s.countFile(j.Path, -1)
	delete(s.byID, j.ID)
	delete(s.byName, j.Name)
	s.dropPayloads(j.step.State.Waiting, scheduler.State{})
	_ = os.Remove(s.tokenFile(j)) // most have none, and it opens nothing now
	return nil
}

// stored ends the daemon after a write that may or may not have happened. The next one reads which.
func (s *Service) stored(err error) error {
	if err == nil {
		return nil
	}
	s.Abort(err)
	return fmt.Errorf("%w: %w", messaging.ErrDisconnected, err)
}

// storeStep stores the timetable's decision, together with whatever was set in the job's step before.
func (s *Service) storeStep(id string, state scheduler.State, skipped []scheduler.Skip) (err error) {
	j := s.byID[id]
	step := j.step
	step.Job, step.Number, step.State = id, step.Number+1, state
	step.Skipped, step.Cron, step.TZ = skipped, j.Cron, j.TZ
	if j.position == 0 && j.step.Number > 0 {
		j.position, err = record.JobSteps.End(s.ctx, s.Bus, id)
	}
	if err == nil {
		j.position, err = record.JobSteps.Append(s.ctx, s.Bus, id, j.position, step)
	}
	if err == nil && step.Number > keptSteps && step.Number%1000 == 0 {
		err = record.JobSteps.KeepLast(s.ctx, s.Bus, id, keptSteps)
	}
	if err != nil {
		return s.stored(err)
	}
	s.dropPayloads(j.step.State.Waiting, step.State)
	j.step, j.step.Ended = step, nil
	s.carryOut(j)
	return nil
}
