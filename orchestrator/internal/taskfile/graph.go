package taskfile

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"coppice/internal/suggest"
	"coppice/internal/yamlfile"
)

// graph joins entries, not tasks. An entry's tasks all have the same needs, so
// the cycles are the same and a group that needs a group is one edge.
type graph struct {
	file    *yamlfile.File
	entries []*entry
	byID    map[string]*entry // by the ids of tasks and of groups
}

// link records duplicate ids, missing needs and the first cycle.
func link(file *yamlfile.File, entries []*entry) graph {
	g := graph{file: file, entries: entries, byID: map[string]*entry{}}
	for _, e := range entries {
		if g.add(e.ID, e) && e.each != nil {
			for _, task := range e.tasks {
				g.add(task.ID, e)
			}
		}
	}
	for _, e := range entries {
		for i, id := range e.Needs {
			if g.byID[id] == nil && !file.Full() {
				e.needs[i].Errorf("no task has the id %q%s", id, g.suggestion(id))
			}
		}
	}
	if file.Err() == nil {
		g.refuseCycle()
		g.checkFlows()
	}
	return g
}

func (g graph) add(id string, e *entry) bool {
	if first, taken := g.byID[id]; taken {
		g.file.Errorf(e.Line, "duplicate id %q, first on line %d", id, first.Line)
		return false
	}
	g.byID[id] = e
	return true
}

func (g graph) suggestion(id string) string {
	if nearest := suggest.Nearest(id, slices.Sorted(maps.Keys(g.byID))); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

func (g graph) refuseCycle() {
	var trail []string        // the needs that led here
	depth := map[*entry]int{} // where on the trail an entry is
	cleared := map[*entry]bool{}

	var acyclic func(id string) bool
	acyclic = func(id string) bool {
		e := g.byID[id]
		if cleared[e] {
			return true
		}
		if start, again := depth[e]; again {
			g.file.Errorf(e.Line, "cycle: %s", showCycle(slices.Concat([]string{id}, trail[start+1:], []string{id})))
			return false
		}
		depth[e], trail = len(trail), append(trail, id)
		for _, need := range e.Needs {
			if !acyclic(need) {
				return false
			}
		}
		cleared[e], trail = true, trail[:len(trail)-1]
		return true
	}
	for _, e := range g.entries {
		if !acyclic(e.ID) {
			return
		}
	}
}

// showCycle leaves out the middle of a long cycle.
func showCycle(ids []string) string {
	const ends = 8
	for i, id := range ids {
		ids[i] = strconv.Quote(id)
	}
	if hidden := len(ids) - 2*ends; hidden > 1 {
		ids = slices.Replace(ids, ends, ends+hidden, fmt.Sprintf("(%d more)", hidden))
	}
	return strings.Join(ids, " needs ")
}
