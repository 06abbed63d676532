package dashboard

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"coppice/orchestrator"
)

const mailAge = 7 * 24 * time.Hour

func (s *Server) routeStreams(mux *http.ServeMux) {
	mux.Handle("GET /api/events", stream(func(ctx context.Context, query url.Values, send func(orchestrator.Event)) error {
		return s.client.Events(ctx, orchestrator.EventsRequest{Run: query.Get("run"), Follow: true}, send)
	}))
	mux.Handle("GET /api/mail", stream(func(ctx context.Context, _ url.Values, send func(orchestrator.Event)) error {
		return s.client.Events(ctx, orchestrator.EventsRequest{Since: time.Now().Add(-mailAge), Follow: true}, func(e orchestrator.Event) {
			if e.Kind == "mail" {
				send(e)
			}
		})
	}))
	mux.Handle("GET /api/transcript", stream(func(ctx context.Context, query url.Values, send func(orchestrator.LogEntry)) error {
		return s.client.Logs(ctx, query.Get("agent"), true, send)
	}))
}

// ending is a stream's last line. Without it, the stream was cut off.
type ending struct {
	Status int    `json:"end"`
	Error  string `json:"error,omitempty"`
}

// stream answers with one line of JSON for each item, as it comes.
func stream[T any](follow func(context.Context, url.Values, func(T)) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/x-ndjson")
		// A write fails only when the page has gone, which ends the context too.
		lines, flush := json.NewEncoder(w), http.NewResponseController(w).Flush
		_ = flush()
		err := follow(orchestrator.AsOnlooker(r.Context()), r.URL.Query(), func(item T) {
			_ = lines.Encode(item)
			_ = flush()
		})
		last := ending{Status: http.StatusOK}
		if err != nil {
			last = ending{Status: statusOf(err), Error: err.Error()}
		}
		_ = lines.Encode(last)
	})
}
