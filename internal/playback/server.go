// Package playback stands in for a model. It serves the streaming Messages
// protocol on loopback, and refuses the requests that the real API refuses.
package playback

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const key = "playback-dummy-key"

// Server plays back the replies of a function.
type Server struct {
	answer       func(Request) Reply
	url          string
	http         *http.Server
	contextLimit atomic.Int64

	mu       sync.Mutex
	refusals []string
}

// Start serves answer, which is called concurrently and only for valid requests.
func Start(answer func(Request) Reply) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start playback server: %w", err)
	}
	s := &Server{answer: answer, url: "http://" + listener.Addr().String()}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages", s.serve)
	s.http = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // returns when closed
	return s, nil
}

// URL returns the server's base URL.
func (s *Server) URL() string { return s.url }

// Env returns the variables that point a client at the server.
func (s *Server) Env() []string {
	return []string{"ANTHROPIC_BASE_URL=" + s.url, "ANTHROPIC_API_KEY=" + key}
}

// Close stops the server and cuts off the replies under way.
func (s *Server) Close() { _ = s.http.Close() }

// LimitContext refuses prompts of more tokens than this. A token is four bytes.
func (s *Server) LimitContext(tokens int64) { s.contextLimit.Store(tokens) }

// Refusals says why each refused request was. Faults that were asked for are not among them.
func (s *Server) Refusals() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refusals)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("X-Api-Key") != key && r.Header.Get("Authorization") != "Bearer "+key {
		s.refuse(w, http.StatusUnauthorized, "invalid x-api-key")
		return
	}
	var p prompt
	if err := json.NewDecoder(r.Body).Decode(&p); err != nil {
		s.refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	if err := p.check(s.contextLimit.Load()); err != nil {
		s.refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	reply := s.answer(p.request())
	select {
	case <-time.After(reply.Delay):
	case <-r.Context().Done():
		return
	}
	switch {
	case reply.refusal != "":
		s.refuse(w, http.StatusBadRequest, reply.refusal)
	case reply.Status != 0:
		if reply.RetryAfter > 0 {
			w.Header().Set("Retry-After", fmt.Sprint(reply.RetryAfter.Seconds()))
		}
		writeError(w, reply.Status, http.StatusText(reply.Status))
	default:
		stream{w}.play(r.Context(), p, reply)
	}
}

func (s *Server) refuse(w http.ResponseWriter, status int, why string) {
	s.mu.Lock()
	s.refusals = append(s.refusals, why)
	s.mu.Unlock()
	writeError(w, status, why)
}

func writeError(w http.ResponseWriter, status int, message string) {
	kind, ok := map[int]string{
		400: "invalid_request_error", 401: "authentication_error", 403: "permission_error", 404: "not_found_error",
		413: "request_too_large", 429: "rate_limit_error", 529: "overloaded_error",
	}[status]
	if !ok {
		kind = "api_error"
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"type":"error","error":{"type":%s,"message":%s}}`, quote(kind), quote(message))
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}
