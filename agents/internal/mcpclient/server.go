package mcpclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"coppice/internal/proc"
)

// retryPause spares each new agent the wait for a server that has just failed to start.
const retryPause = time.Minute

type server struct {
	pool    *Pool
	entry   Entry
	current *attempt
}

// attempt is one life of a server. Its other fields are fixed once ready is closed.
type attempt struct {
	ready chan struct{}
	// life ends with the connection, and ending it ends the connection.
	life context.Context
	end  context.CancelCauseFunc

	link     *link
	tools    []*mcp.Tool
	err      error
	failedAt time.Time
}

// await returns a working connection, starting one unless the last start failed
// within pause. Callers share a start, which goes on if one of them gives up.
func (s *server) await(ctx context.Context, pause time.Duration) (*attempt, error) {
	a, err := s.begin(pause)
	if err != nil {
		return nil, err
	}
	select {
	case <-a.ready:
		return a, a.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (s *server) begin(pause time.Duration) (*attempt, error) {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	if err := context.Cause(s.pool.life); err != nil {
		return nil, err
	}
	if s.current == nil || s.current.spent(pause) {
		a := &attempt{ready: make(chan struct{})}
		a.life, a.end = context.WithCancelCause(s.pool.life)
		s.current = a
		s.pool.running.Go(func() { s.own(a) })
	}
	return s.current, nil
}

func (a *attempt) spent(pause time.Duration) bool {
	select {
	case <-a.ready:
		return a.life.Err() != nil && time.Since(a.failedAt) >= pause
	default:
		return false
	}
}

// own connects, and cleans up when the connection ends.
func (s *server) own(a *attempt) {
	if err := s.start(a); err != nil {
		a.err, a.failedAt = fmt.Errorf("start MCP server %s: %w", s.entry.Name, redact(err)), time.Now()
		a.end(err)
		close(a.ready)
		return
	}
	close(a.ready)
	go func() {
		_ = a.link.session.Wait() // calls that it cut off report why
		a.end(mcp.ErrConnectionClosed)
	}()
	<-a.life.Done()
	a.link.close()
}

func (s *server) start(a *attempt) (err error) {
	ctx, cancel := within(a.life, s.pool.host.limit("MCP_TIMEOUT", defaultStartup))
	defer cancel()
	if a.link, err = connect(ctx, s.pool.host, s.entry); err != nil {
		return err
	}
	if a.link.capabilities().Tools == nil {
		return nil
	}
	if a.tools, err = collect(a.link.session.Tools(ctx, nil)); err != nil {
		a.link.close()
		return a.link.fail(fmt.Errorf("list tools: %w", cmp.Or(context.Cause(ctx), err)))
	}
	return nil
}

func within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("%w after %s", proc.ErrTimeout, limit))
}

// request is something to ask of a server, which gives text.
type request func(context.Context, *link) (string, error)

// do sends a request, and sends it again only if the server cannot have acted on it.
func (s *server) do(ctx context.Context, send request) (string, error) {
	text, err := s.once(ctx, send)
	if errors.Is(err, mcp.ErrSessionMissing) {
		return s.once(ctx, send)
	}
	return text, err
}

func (s *server) once(ctx context.Context, send request) (string, error) {
	a, err := s.await(ctx, 0)
	if err != nil {
		return "", err
	}
	ctx, cancel := within(ctx, s.callLimit())
	defer cancel()
	defer context.AfterFunc(s.pool.life, cancel)()
	text, err := send(ctx, a.link)
	if _, refused := errors.AsType[*toolError](err); err == nil || refused {
		return text, err
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if !answered(err) && !a.link.alive(ctx) { // one bad answer must not cut off other agents' calls
		a.end(err)
		err = a.link.fail(fmt.Errorf("%w; the next call connects again", err))
	}
	return "", fmt.Errorf("MCP server %s: %w", s.entry.Name, redact(err))
}

func (s *server) callLimit() time.Duration {
	const longest = 1 << 40 // keeps the conversion from overflowing
	own := time.Duration(min(max(s.entry.expanded.Timeout, 0), longest)) * time.Millisecond
	return cmp.Or(own, s.pool.host.limit("MCP_TOOL_TIMEOUT", defaultCall))
}

// redact drops the URL from a transport's error: it may hold an expanded secret.
func redact(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
