package jobs

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/trigger"
	"coppice/scheduler"
)

const (
	payloadSuffix = ".payload"
	// payloadLife is how long a run that did not succeed can be resumed with its payload.
	payloadLife = 30 * 24 * time.Hour
)

// trigger fires a job outside its schedule. The run's id follows from the
// request's, so a repeat finds that run however much later it comes.
func (s *Service) trigger(j *job, request, by string, payload []byte) (outcome record.Outcome, repeated bool, err error) {
	if len(payload) > trigger.MaxBody {
		return outcome, false, refuse("the body may have %d KiB", trigger.MaxBody>>10)
	}
	f := scheduler.Firing{Slot: time.Now().Truncate(time.Millisecond), Run: IDFor(j.ID, request), Trigger: by}
	if outcome, held := standing(j.step.State, f.Run); held {
		return outcome, true, nil
	}
	if run, err := s.runOf(f.Run); err != nil || run.ID != "" {
		return record.Outcome{Firing: f, Status: run.Status}, true, err
	}
	if len(payload) > 0 {
		if err := writePrivate(s.payloadFile(f.Run), payload); err != nil {
			return outcome, false, err
		}
	}
	if err := s.table.Trigger(j.ID, f); err != nil {
		return outcome, false, err
	}
	if outcome, held := standing(j.step.State, f.Run); held {
		return outcome, false, nil
	}
	s.dropPayloads([]scheduler.Firing{f}, j.step.State)
	return skippedFor(f, j.step.Skipped[0].Reason), false, nil
}

// standing finds a run among the running and the waiting firings.
func standing(state scheduler.State, run string) (outcome record.Outcome, held bool) {
	if state.Running != nil && state.Running.Run == run {
		return record.Outcome{Firing: *state.Running, Status: record.Running}, true
	}
	if i := slices.IndexFunc(state.Waiting, func(f scheduler.Firing) bool { return f.Run == run }); i >= 0 {
		return record.Outcome{Firing: state.Waiting[i], Status: record.Queued}, true
	}
	return outcome, false
}

func (s *Service) payloadFile(run string) string { return filepath.Join(s.Dir, run+payloadSuffix) }
func (s *Service) tokenFile(j *job) string       { return filepath.Join(s.Dir, j.ID+".token") }

// dropPayloads removes those of the firings that a state no longer holds.
func (s *Service) dropPayloads(firings []scheduler.Firing, state scheduler.State) {
	for _, f := range firings {
		if _, held := standing(state, f.Run); !held {
			_ = os.Remove(s.payloadFile(f.Run)) // most have none
		}
	}
}

// releasePayload removes an ended firing's, unless its run may be resumed. Then it removes old ones instead.
func (s *Service) releasePayload(run string, outcome record.Outcome) {
	if outcome.Run == "" || outcome.Status == record.Succeeded {
		_ = os.Remove(s.payloadFile(run)) // most have none
		return
	}
	_ = os.Chtimes(s.payloadFile(run), time.Time{}, time.Now())
	for _, file := range s.filesEnding(payloadSuffix) {
		if info, err := os.Stat(file); err == nil && time.Since(info.ModTime()) > payloadLife && !s.holds(strings.TrimSuffix(info.Name(), payloadSuffix)) {
			_ = os.Remove(file) // the next failure tries again
		}
	}
}

func (s *Service) holds(run string) bool {
	for _, j := range s.byID {
		if _, held := standing(j.step.State, run); held {
			return true
		}
	}
	return false
}

func (s *Service) filesEnding(suffix string) (files []string) {
	entries, _ := os.ReadDir(s.Dir) // it is made on first use
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), suffix) {
			files = append(files, filepath.Join(s.Dir, entry.Name()))
		}
	}
	return files
}

func writePrivate(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

func (s *Service) token(request protocol.JobTokenRequest) (reply protocol.JobTrigger, err error) {
	j, err := s.find(request.Job)
	if err != nil {
		return reply, err
	}
	token, err := os.ReadFile(s.tokenFile(j))
	if request.Rotate || errors.Is(err, fs.ErrNotExist) {
		token = []byte(request.Fresh)
		err = writePrivate(s.tokenFile(j), token)
	}
	address, listenErr := s.triggers.Address()
	if reply.Token = string(token); address != "" {
		reply.URL = "http://" + address + "/jobs/" + url.PathEscape(j.Name)
	}
	return reply, errors.Join(err, listenErr)
}

// deliveries is the service as HTTP requests reach it.
type deliveries struct{ *Service }

func (s deliveries) Token(name string) string {
	s.mu.Lock()
	j := s.byName[name]
	if j == nil {
		s.mu.Unlock()
		return ""
	}
	path := s.tokenFile(j)
	s.mu.Unlock()
	token, _ := os.ReadFile(path) // without one, nothing is let in
	return string(token)
}

func (s deliveries) Deliver(_ context.Context, request trigger.Request) (trigger.Result, error) {
	s.catchUp()
	return locked(s.Service, func() (trigger.Result, error) {
		j := s.byName[request.Job]
		if j == nil || j.step.State.Paused {
			return trigger.Result{Error: "the job is paused"}, nil
		}
		if request.Delivery == "" {
			request.Delivery = NewID()
		}
		outcome, repeated, err := s.trigger(j, request.Delivery, "http", request.Body)
		return trigger.Result{Run: outcome.Run, Repeated: repeated, Error: outcome.Detail}, err
	})
}
