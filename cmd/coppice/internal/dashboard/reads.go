package dashboard

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

const shownRuns, shownSlots = 100, 30

func (s *Server) routeReads(mux *http.ServeMux) {
	c := s.client
	mux.Handle("GET /api/overview", read(s.overview))
	mux.Handle("GET /api/queue", read(c.Queue))
	mux.Handle("GET /api/overlaps", read(c.Overlaps))
	mux.Handle("GET /api/jobs", read(c.Jobs))
	mux.Handle("GET /api/workers", read(c.Workers))
	mux.Handle("GET /api/run", readBy("run", c.Status))
	mux.Handle("GET /api/graph", readBy("run", c.Graph))
	mux.Handle("GET /api/agents", readBy("run", c.Agents))
	mux.Handle("GET /api/findings", readBy("run", c.Findings))
	mux.Handle("GET /api/artifacts", readBy("run", c.Artifacts))
	mux.Handle("GET /api/artifact", readBy("id", s.artifact))
	mux.Handle("GET /api/diff", readBy("agent", s.diff))
	mux.Handle("GET /api/gate-log", readQuery(s.gateLog))
	mux.Handle("GET /api/history", readBy("job", func(ctx context.Context, job string) ([]orchestrator.Slot, error) {
		return c.JobHistory(ctx, job, shownSlots)
	}))
}

func read[T any](get func(context.Context) (T, error)) http.Handler {
	return readQuery(func(ctx context.Context, _ url.Values) (T, error) { return get(ctx) })
}

func readBy[T any](parameter string, get func(context.Context, string) (T, error)) http.Handler {
	return readQuery(func(ctx context.Context, query url.Values) (T, error) { return get(ctx, query.Get(parameter)) })
}

// readQuery answers with JSON, or with nothing if the page has that already.
func readQuery[T any](get func(context.Context, url.Values) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		result, err := get(orchestrator.AsOnlooker(r.Context()), r.URL.Query())
		body, encoding := json.Marshal(result)
		if err := cmp.Or(err, encoding); err != nil {
			fail(w, err)
			return
		}
		tag := fmt.Sprintf(`"%x"`, sha256.Sum256(body))
		w.Header().Set("ETag", tag)
		if r.Header.Get("If-None-Match") == tag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body) // a page that has gone needs no answer
	})
}

// overview is what every view shows or links to.
type overview struct {
	Project string                    `json:"project"`
	Inbox   []orchestrator.InboxEntry `json:"inbox"`
	Runs    []orchestrator.Summary    `json:"runs"`
}

func (s *Server) overview(ctx context.Context) (o overview, err error) {
	if root := s.client.Root(); root != "" {
		o.Project = filepath.Base(root)
	}
	if o.Inbox, err = s.client.Inbox(ctx); err != nil {
		return o, err
	}
	for i := range o.Inbox {
		entry := &o.Inbox[i]
		entry.Text, entry.Rule = display.Exact(entry.Text), display.Exact(entry.Rule)
		for j, option := range entry.Options {
			entry.Options[j] = display.Exact(option)
		}
	}
	o.Runs, err = s.client.Runs(ctx, shownRuns)
	return o, err
}

// maxShownBytes bounds a patch or an artifact on the page.
const maxShownBytes = 2 << 20

// patch is the start of a diff.
type patch struct {
	Text string `json:"text"`
	// Cut counts the bytes that were left out.
	Cut int `json:"cut"`

	start []byte
}

func (p *patch) Write(data []byte) (int, error) {
	kept := min(len(data), maxShownBytes-len(p.start))
	p.start, p.Cut = append(p.start, data[:kept]...), p.Cut+len(data)-kept
	return len(data), nil
}

func (s *Server) diff(ctx context.Context, agent string) (p patch, err error) {
	err = s.client.Diff(ctx, agent, &p)
	p.Text = display.Exact(string(p.start))
	return p, err
}

func (s *Server) gateLog(ctx context.Context, query url.Values) (string, error) {
	number, err := strconv.Atoi(query.Get("number"))
	if err != nil {
		return "", badRequest("%q is not the number of a gate run", query.Get("number"))
	}
	output, err := s.client.GateLog(ctx, query.Get("run"), number)
	return string(output), err
}
