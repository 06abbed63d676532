// Package playback stands in for a model. It serves the streaming forms of Anthropic's Messages
// and OpenAI's Responses and Chat Completions on loopback, and refuses what the real APIs refuse.
package playback

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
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
	for path, p := range protocols {
		mux.HandleFunc("POST /v1/"+path, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, p, key) })
		mux.HandleFunc("POST /keyless/v1/"+path, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, p, "") })
	}
	mux.HandleFunc("POST /v1beta/models/{call}", func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, gemini, key) })
	s.http = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // returns when closed
	return s, nil
}

// URL returns the server's base URL.
func (s *Server) URL() string { return s.url }

// KeylessURL is like URL for a local server. It refuses any key, which would be one meant for elsewhere.
func (s *Server) KeylessURL() string { return s.url + "/keyless" }

// OpenAIEnv returns the variables that point a client of OpenAI's at the server.
func (s *Server) OpenAIEnv() []string {
	return []string{"OPENAI_BASE_URL=" + s.url + "/v1", "OPENAI_API_KEY=" + key}
}

// Env returns the variables that point a client of Anthropic's at the server.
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

func (s *Server) serve(w http.ResponseWriter, r *http.Request, api protocol, key string) {
	refuse := func(status int, code, why string) {
		s.mu.Lock()
		s.refusals = append(s.refusals, why)
		s.mu.Unlock()
		api.writeError(w, status, code, why)
	}
	given := cmp.Or(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.Header.Get("X-Goog-Api-Key"))
	if api.name == "messages" || key == "" {
		given = cmp.Or(r.Header.Get("X-Api-Key"), given)
	}
	if given != key {
		refuse(http.StatusUnauthorized, "invalid_api_key", "invalid API key")
		return
	}
	var body bytes.Buffer
	p, err := api.read(json.NewDecoder(io.TeeReader(r.Body, &body)))
	if errors.Is(err, io.ErrUnexpectedEOF) && int64(body.Len()) < r.ContentLength {
		return // its agent was stopped while it asked
	}
	if err != nil {
		refuse(http.StatusBadRequest, "", err.Error())
		return
	}
	if limit := s.contextLimit.Load(); limit > 0 && p.tokens() > limit {
		refuse(http.StatusBadRequest, "context_length_exceeded", fmt.Sprintf(api.tooLong, p.tokens(), limit))
		return
	}
	request := p.request()
	request.API, request.Body = api.name, body.Bytes()
	reply := s.answer(request)
	select {
	case <-time.After(reply.Delay):
	case <-r.Context().Done():
		return
	}
	switch {
	case reply.refusal != "":
		refuse(http.StatusBadRequest, "", reply.refusal)
	case reply.Status != 0:
		if reply.RetryAfter > 0 {
			w.Header().Set("Retry-After", fmt.Sprint(reply.RetryAfter.Seconds()))
		}
		api.writeError(w, reply.Status, reply.ErrorCode, http.StatusText(reply.Status))
	default:
		w.Header().Set("Content-Type", "text/event-stream")
		reply.Usage = cmp.Or(reply.Usage, Usage{InputTokens: p.tokens(), OutputTokens: reply.tokens()})
		api.play(stream{w}, r.Context(), p, reply)
	}
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}
