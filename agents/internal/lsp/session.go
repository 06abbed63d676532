package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"coppice/agents/internal/tool"
	"coppice/internal/proc"
)

// timeout bounds a query, with the wait for a place and the server's start.
const timeout = 3 * time.Minute

var (
	errSlow    = errors.New("no answer came in time; use Grep")
	errNoPlace = errors.New("all places for language servers are in use; use Grep, or try again later")
)

// Files is the worktree as one call may see it. Paths are absolute.
type Files interface {
	Read(path string) (string, error)
	Hides(path string) bool
	// List returns the files that git does not ignore.
	List(ctx context.Context) ([]string, error)
}

// Session holds the servers of one agent. Its calls take turns.
type Session struct {
	Pool *Pool
	// Limit is how many servers the pool may hold when this session adds one.
	Limit     int
	Workspace tool.Workspace
	Env       []string
	Configs   []Config

	mu      sync.Mutex
	servers map[string]*server
	// failed names those that could not start, or died. Only a query tries them again.
	failed map[string]bool
}

// Ask answers a query. mayStart is asked before a server starts.
func (s *Session) Ask(ctx context.Context, files Files, q Query, mayStart func(Config) error) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	path := s.absolute(q.FilePath)
	text, err := files.Read(path)
	if err != nil {
		return "", err
	}
	params, err := q.params(path, text)
	if err != nil {
		return "", err
	}
	config, err := choose(s.Configs, s.Env, path)
	if err != nil {
		return "", err
	}
	return s.with(ctx, config, true, mayStart, func(ctx context.Context, srv *server) (string, error) {
		if err := srv.sync(ctx, files, path, text); err != nil {
			return "", err
		}
		return srv.answer(ctx, q.Operation, params, s.view(files))
	})
}

// Serves reports whether there is a server for a file. Most have none.
func (s *Session) Serves(path string) bool {
	_, err := choose(s.Configs, s.Env, path)
	return s.Limit > 0 && err == nil
}

// Diagnose returns what is wrong now that a file has been edited, or "". It waits for no place in the pool.
// Its error is for the user, and comes once for each server.
func (s *Session) Diagnose(ctx context.Context, files Files, path string, mayStart func(Config) bool) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	path = s.absolute(path)
	config, err := choose(s.Configs, s.Env, path)
	if err != nil || s.failed[config.Name] {
		return "", nil
	}
	permit := func(c Config) error {
		if !mayStart(c) {
			return errNoPlace
		}
		return nil
	}
	report, err := s.with(ctx, config, false, permit, func(ctx context.Context, srv *server) (string, error) {
		text, err := files.Read(path)
		if err != nil {
			return "", nil // the agent may write what it may not read
		}
		if err := srv.sync(ctx, files, path, text); err != nil {
			return "", err
		}
		// Some servers check only what was saved.
		if err := notify(ctx, srv, "textDocument/didSave", documentParams{Document: document{URI: toURI(path)}}); err != nil {
			return "", err
		}
		return srv.published.report(srv.published.await(ctx, srv.conn.DisconnectNotify()), path, s.view(files)), nil
	})
	if errors.Is(err, errNoPlace) {
		return "", nil
	}
	if report != "" {
		report = fmt.Sprintf("The edit was made, and %s now reports:\n%s", config.Name, report)
	}
	return report, err
}

// Close ends the servers, and returns when they are gone.
func (s *Session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, srv := range s.servers {
		s.Pool.end(srv)
	}
}

// with lends use the server of a config, started anew if it has been evicted or has died.
func (s *Session) with(ctx context.Context, c Config, urgent bool, mayStart func(Config) error, use func(context.Context, *server) (string, error)) (text string, err error) {
	if s.servers == nil {
		s.servers, s.failed = map[string]*server{}, map[string]bool{}
	}
	srv := s.servers[c.Name]
	if srv != nil && (!s.Pool.use(srv) || srv.gone()) {
		s.Pool.end(srv)
		delete(s.servers, c.Name)
		srv = nil
	}
	if srv == nil {
		if err := mayStart(c); err != nil { // a person's time is not limited
			return "", err
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errSlow)
	defer cancel()
	if srv == nil {
		srv = &server{Config: c, stderr: proc.NewOutput(maxStderrBytes), stop: func() {}}
		srv.published.byPath, srv.published.arrived = map[string][]gjson.Result{}, make(chan struct{}, 1)
		if !s.Pool.admit(ctx, srv, s.Limit, urgent) {
			return "", errNoPlace
		}
		err = srv.start(ctx, s.Workspace)
	}
	started := err == nil
	if started {
		text, err = use(ctx, srv)
	}
	if s.failed[c.Name] = !started || ctx.Err() != nil || srv.gone(); s.failed[c.Name] {
		s.Pool.end(srv)
		delete(s.servers, c.Name)
		return "", srv.explain(cmp.Or(context.Cause(ctx), err, errors.New("it has ended")))
	}
	s.servers[c.Name] = srv
	s.Pool.release(srv)
	return text, err
}

func (s *server) sync(ctx context.Context, files Files, path, text string) error {
	paths, err := files.List(ctx)
	if err == nil {
		err = s.catchUp(ctx, paths)
	}
	if err != nil {
		return err
	}
	return s.show(ctx, path, text)
}

func (s *Session) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.Workspace.Dir(), path)
}

func (s *Session) view(files Files) *view {
	return &view{Files: files, root: s.Workspace.Dir(), lines: map[string][]string{}}
}
