package dashboard

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"coppice/orchestrator"
)

const maxActionBytes = 1 << 20

// action is what a person asks for.
type action struct {
	// ID names an inbox entry, a run, an agent or a job.
	ID    string `json:"id"`
	Text  string `json:"text"`
	Scope string `json:"scope"`
}

func (s *Server) routeActions(mux *http.ServeMux) {
	c := s.client
	mux.Handle("POST /api/approve", act(s.approve))
	mux.Handle("POST /api/deny", act(func(ctx context.Context, a action) error { return c.Deny(ctx, a.ID, a.Text) }))
	mux.Handle("POST /api/answer", act(func(ctx context.Context, a action) error { return c.Answer(ctx, a.ID, a.Text) }))
	mux.Handle("POST /api/dismiss", act(func(ctx context.Context, a action) error { return c.Dismiss(ctx, a.ID) }))
	mux.Handle("POST /api/send", actAndTell(s.send))
	mux.Handle("POST /api/stop", actOn(c.Stop))
	mux.Handle("POST /api/run-job", actOn(c.RunJob))
	mux.Handle("POST /api/pause-job", actOn(c.PauseJob))
	mux.Handle("POST /api/resume-job", actOn(c.ResumeJob))
	mux.Handle("POST /api/start-daemon", act(s.startDaemon))
}

func act(do func(context.Context, action) error) http.Handler {
	return actAndTell(func(ctx context.Context, a action) (string, error) { return "", do(ctx, a) })
}

// actOn drops a method's result, which the page reads for itself.
func actOn[T any](do func(context.Context, string) (T, error)) http.Handler {
	return act(func(ctx context.Context, a action) error {
		_, err := do(ctx, a.ID)
		return err
	})
}

func actAndTell(do func(context.Context, action) (string, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var a action
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxActionBytes)).Decode(&a); err != nil {
			fail(w, badRequest("read the request: %s", err.Error()))
			return
		} else if a.ID == "" { // which a Client would take for the latest run
			fail(w, badRequest("the request to %s has no id", r.URL.Path))
			return
		}
		// Closing the tab must not leave a stop half done.
		told, err := do(context.WithoutCancel(r.Context()), a)
		if err != nil {
			fail(w, err)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprint(w, told)
	})
}

var scopes = map[string]orchestrator.Scope{"once": orchestrator.Once, "run": orchestrator.ForRun, "always": orchestrator.Always}

func (s *Server) approve(ctx context.Context, a action) error {
	scope, known := scopes[a.Scope]
	if !known {
		return badRequest("the scope is once, run or always, not %q", a.Scope)
	}
	return s.client.Approve(ctx, a.ID, scope)
}

func (s *Server) send(ctx context.Context, a action) (outlook string, err error) {
	receipts, err := s.client.Send(ctx, a.ID, a.Text)
	if len(receipts) == 1 {
		outlook = receipts[0].Outlook
	}
	return outlook, err
}

// startDaemon makes a request that is not an onlooker's.
func (s *Server) startDaemon(ctx context.Context, _ action) error {
	_, err := s.client.Runs(ctx, 1)
	return err
}
