package engine

import (
	"strings"

	"coppice/orchestrator/internal/protocol"
)

var escapeGlob = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`).Replace

// Protect has every run treat these paths as protected, in place of those given before.
func (e *Engine) Protect(paths []string) {
	patterns := make([]string, len(paths))
	for i, path := range paths {
		patterns[i] = escapeGlob(path)
	}
	e.post(func() { e.jobFiles = patterns })
}

// wantPerson tells the daemon's services that something has begun to wait.
func (e *Engine) wantPerson(news protocol.PersonWanted) {
	e.onceStored(func() { _ = protocol.WaitsForPerson.Publish(e.bus, news) }) // it fails only when the daemon ends
}
