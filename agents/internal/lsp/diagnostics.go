package lsp

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"coppice/agents/internal/chat"
)

const (
	// patience is for a server that has answered every edit so far. Some say nothing when nothing is new.
	patience, littlePatience = 20 * time.Second, 2 * time.Second
	// settle is the silence after which the other files' diagnostics are taken to be in.
	settle = 150 * time.Millisecond

	maxDiagnostics  = 20
	maxMessageShown = 500
	severityWarning = 2
)

// published holds the latest diagnostics of each file.
type published struct {
	mu     sync.Mutex
	byPath map[string][]gjson.Result
	// awaited is the open file until diagnostics have come for its version.
	awaited string
	version int64
	// arrived has room for one signal.
	arrived chan struct{}

	// missed and told are the session's alone.
	missed bool
	told   map[string]bool
}

func (p *published) expect(path string, version int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.awaited, p.version = path, version
	delete(p.byPath, path)
}

func (p *published) take(params gjson.Result) {
	p.mu.Lock()
	defer p.mu.Unlock()
	path, version := toPath(params.Get("uri").String()), params.Get("version")
	if path == p.awaited {
		if version.Type == gjson.Number && version.Int() != p.version {
			return
		}
		p.awaited = ""
	}
	p.byPath[path] = params.Get("diagnostics").Array()
	select {
	case p.arrived <- struct{}{}:
	default:
	}
}

func (p *published) snapshot() (byPath map[string][]gjson.Result, current bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.byPath), p.awaited == ""
}

// await returns the diagnostics once those of the open file are in, or when it has waited long enough.
func (p *published) await(ctx context.Context, gone <-chan struct{}) map[string][]gjson.Result {
	limit := patience
	if p.missed {
		limit = littlePatience
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for {
		var quiet <-chan time.Time
		if _, current := p.snapshot(); current {
			quiet = time.After(settle)
		}
		select {
		case <-p.arrived:
			continue
		case <-quiet:
		case <-gone:
		case <-ctx.Done():
		}
		byPath, current := p.snapshot()
		p.missed = p.missed || !current
		return byPath
	}
}

// report lists the errors and warnings of the edited file, and those errors of others that the model has not been told.
func (p *published) report(byPath map[string][]gjson.Result, edited string, v *view) string {
	var lines []string
	told := map[string]bool{}
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(byPath)), func(path string) bool { return path == edited || !v.inWorktree(path) })
	for _, path := range append([]string{edited}, others...) {
		for _, d := range byPath[path] {
			severity, message := d.Get("severity").Int(), strings.Join(strings.Fields(d.Get("message").String()), " ")
			if severity > severityWarning || severity == severityWarning && path != edited {
				continue
			}
			key := path + "\x00" + message // lines move
			if told[key] = true; path != edited && p.told[key] {
				continue
			}
			if place, _, ok := v.place(path, d.Get("range.start")); ok {
				kind := map[bool]string{false: "error", true: "warning"}[severity == severityWarning]
				lines = append(lines, fmt.Sprintf("%s: %s: %s", place, kind, chat.Clip(message, maxMessageShown)))
			}
		}
	}
	p.told = told
	return firstOf(lines, maxDiagnostics)
}

func firstOf(lines []string, limit int) string {
	if len(lines) > limit {
		lines = append(lines[:limit], fmt.Sprintf("[and %d more]", len(lines)-limit))
	}
	return strings.Join(lines, "\n")
}
