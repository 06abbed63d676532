package hook

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync"

	"coppice/internal/proc"
)

const (
	maxStdoutBytes = 1 << 20
	maxTextBytes   = 10_000
	blockingExit   = 2
)

// Host is where hooks run.
type Host struct {
	Launcher proc.Launcher
	Dir      string
	// Env is given to commands, and is where allowedEnvVars are looked up.
	Env []string
	// If reports whether a permission rule covers the call. When nil, all do.
	If func(rule string) bool
}

// Has reports whether s has a handler for event.
func (s Set) Has(event Event) bool {
	return slices.ContainsFunc(s, func(h Handler) bool { return h.handles(event) })
}

// Run runs the matching handlers in parallel, identical ones once, and merges
// their answers in the order written. Async handlers decide nothing, and go on
// until their timeout or until the launcher's processes are ended.
func (s Set) Run(ctx context.Context, host Host, in Input) Result {
	handlers := s.matching(host, in)
	if len(handlers) == 0 {
		return Result{}
	}
	in.Cwd = cmp.Or(in.Cwd, host.Dir)
	payload := in.payload()
	results := make([]Result, len(handlers))
	var running sync.WaitGroup
	for i, h := range handlers {
		if h.spec.Async || h.spec.AsyncRewake {
			go h.invoke(context.WithoutCancel(ctx), host, payload)
			continue
		}
		running.Go(func() { results[i] = h.interpret(in.Event, h.invoke(ctx, host, payload)) })
	}
	running.Wait()
	return merge(results)
}

func (s Set) matching(host Host, in Input) []Handler {
	var handlers []Handler
	seen := map[string]bool{}
	for _, h := range s {
		if !h.handles(in.Event) || !h.matcher.matches(in.subject(), events[in.Event]) {
			continue
		}
		if h.spec.If != "" && host.If != nil && !host.If(h.spec.If) {
			continue
		}
		h.spec.If = "" // handlers that differ only in why they run are identical
		if key := h.source.PluginRoot + string(encode(h.spec)); !seen[key] {
			seen[key] = true
			handlers = append(handlers, h)
		}
	}
	return handlers
}

// reply is what one handler gave.
type reply struct {
	stdout, stderr string
	blocked        bool
	err            error
}

func (h Handler) invoke(ctx context.Context, host Host, payload []byte) reply {
	ctx, cancel := context.WithTimeoutCause(ctx, h.timeout(), fmt.Errorf("%w after %s", proc.ErrTimeout, h.timeout()))
	defer cancel()
	if h.spec.Type == "http" {
		body, err := h.post(ctx, host.Env, payload)
		return reply{stdout: body, err: err}
	}
	stdout, stderr := proc.NewOutput(maxStdoutBytes), proc.NewOutput(maxTextBytes)
	err := proc.Run(ctx, host.Launcher, proc.Command{
		Args: h.args(), Dir: host.Dir, Env: slices.Concat(host.Env, h.source.variables()),
		Stdin: bytes.NewReader(payload), Stdout: stdout, Stderr: stderr,
	})
	if exit, ok := errors.AsType[*proc.ExitError](err); ok && exit.Code == blockingExit {
		return reply{stdout: stdout.String(), stderr: stderr.String(), blocked: true}
	}
	return reply{stdout: stdout.String(), stderr: stderr.String(), err: err}
}

// web follows no redirects: the trusted URL is the only one to see input and headers.
var web = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (h Handler) post(ctx context.Context, env []string, payload []byte) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.spec.URL, bytes.NewReader(payload))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	for name, value := range h.spec.Headers {
		request.Header.Set(name, os.Expand(value, func(variable string) string {
			if !slices.Contains(h.spec.AllowedEnvVars, variable) {
				return ""
			}
			return proc.Getenv(env, variable)
		}))
	}
	response, err := web.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // without the URL, which may hold a token
	}
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }() // it was only read
	if response.StatusCode/100 != 2 {
		return "", fmt.Errorf("status %s", response.Status)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxStdoutBytes))
	return string(body), err
}
