package agents

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/history"
	"coppice/agents/internal/lsp"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/retry"
)

// Runtime holds what agents share: connections, and a rate limiter for each provider.
type Runtime struct {
	client     *http.Client
	firstPause time.Duration
	// stallAfter, if set, takes the place of every provider's timeout.
	stallAfter time.Duration

	languageServers lsp.Pool

	mu       sync.Mutex
	limiters map[string]*retry.Limiter
}

// NewRuntime returns a runtime, which is safe for concurrent use.
func NewRuntime() *Runtime {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	// Without pings, the retry of a stalled stream would use the same dead connection.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second}
	return &Runtime{
		client: &http.Client{
			Transport: transport,
			// A redirect would carry the key to wherever it points.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		firstPause: 500 * time.Millisecond,
		limiters:   map[string]*retry.Limiter{},
	}
}

// Run drives a from wherever its transcript ends until it has finished. It returns
// the last message so far even with an error, which is ErrTurnLimit, ErrStuck, ErrHalted,
// a *ModelError, a *RunnerError, the cause of the context's end, or a fault of the transcript or of a itself.
func (r *Runtime) Run(ctx context.Context, a Agent) (lastMessage string, err error) {
	if a.Runner != nil {
		if err := a.Runner.check(); err != nil {
			return "", err
		}
	}
	past, err := history.Load(ctx, a.Transcript)
	if err != nil {
		return "", err
	}
	actor := newActor(a, past)
	actor.runtime, actor.languages = r, actor.languageSession(&r.languageServers)
	defer actor.languages.Close()
	var model chat.Model
	if a.Runner == nil {
		model, err = r.model(actor)
	}
	if err == nil {
		err = actor.work(ctx, model)
	}
	return past.LastMessage(), err
}

// RunCommand runs a command as a's Bash call would: graded, asked about and confined.
// A timeout of zero is none. A command that ran and failed gives its output with the error.
func (r *Runtime) RunCommand(ctx context.Context, a Agent, command string, timeout time.Duration) (output string, err error) {
	if a.Transcript == nil {
		a.Transcript = history.Discard{}
	}
	past, err := history.Load(ctx, a.Transcript)
	if err != nil {
		return "", err
	}
	return newActor(a, past).runCommand(ctx, fmt.Sprintf("command-%.8x", sha256.Sum256([]byte(command))), command, timeout)
}

func (r *Runtime) limiter(url string) *retry.Limiter {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.limiters[url] == nil {
		r.limiters[url] = retry.NewLimiter(r.firstPause)
	}
	return r.limiters[url]
}

func (a *actor) report(activity string) {
	if a.Observe != nil {
		a.Observe(activity)
	}
}

func (a *actor) reportCall(call chat.Block) {
	a.report(call.Label(a.Workspace.Dir()))
}

func (a *actor) reportWrite(effect permission.Effect, seen map[string]string) {
	if a.Wrote != nil && (effect == permission.WritesFiles || effect == permission.Changes || effect == permission.External) {
		var path string
		if effect == permission.WritesFiles && len(seen) == 1 {
			path = slices.Collect(maps.Keys(seen))[0]
		}
		a.Wrote(path)
	}
}
