package taskfile

import (
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// keepOnly drops every task that no pattern selects and no selected task needs.
func (g graph) keepOnly(patterns []string) {
	var pending []string
	for _, pattern := range patterns {
		pending = append(pending, g.selected(pattern)...)
	}
	kept := map[string]bool{}
	followed := map[*entry]bool{}
	for len(pending) > 0 {
		id := pending[0]
		kept[id], pending = true, pending[1:]
		if e := g.byID[id]; !followed[e] {
			followed[e], pending = true, append(pending, e.Needs...)
		}
	}
	for _, e := range g.entries {
		e.tasks = slices.DeleteFunc(e.tasks, func(t Task) bool { return !kept[t.ID] && !kept[e.ID] })
	}
}

// selected returns the ids that pattern names. An id is taken as itself, even if it looks like a glob.
func (g graph) selected(pattern string) []string {
	if g.byID[pattern] != nil {
		return []string{pattern}
	}
	if !doublestar.ValidatePattern(pattern) {
		g.file.Errorf(0, "--only %q is not a valid glob", pattern)
		return nil
	}
	var ids []string
	for id := range g.byID {
		if matchesOrIsUnder(pattern, id) {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		g.file.Errorf(0, "--only %q matches no task%s", pattern, g.suggestion(pattern))
	}
	return ids
}

// matchesOrIsUnder lets "upgrade/*" select "upgrade/services/auth".
func matchesOrIsUnder(pattern, id string) bool {
	for ; id != "." && id != "/"; id = path.Dir(id) {
		if doublestar.MatchUnvalidated(pattern, id) {
			return true
		}
	}
	return false
}
