package orchestrator

import (
	"cmp"
	"context"
	"slices"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/repository"
)

// Overlap is two authors who are changing the same files, or one whose work conflicts with what has landed.
type Overlap struct {
	// Agents names both authors. The sessions in one checkout are one author, and all are named.
	Agents []string `json:"agents"`
	// Target is set when the other side is a branch.
	Target string `json:"target,omitempty"`
	// Paths are all that both change.
	Paths     []string       `json:"paths"`
	Conflict  bool           `json:"conflict"`
	Conflicts []FileConflict `json:"conflicts"`
}

// FileConflict says where a file conflicts.
type FileConflict struct {
	Path string `json:"path"`
	// Lines holds, by agent, ranges such as "7" and "10-12" in its own copy. There are none for a binary, deleted or renamed file.
	Lines map[string][]string `json:"lines"`
}

// Overlaps compares everyone's unfinished work as it is now. Conflicts come first.
func (c *Client) Overlaps(ctx context.Context) ([]Overlap, error) {
	found, err := call(ctx, c, protocol.Overlaps, protocol.None{})
	var everyone []record.Party
	for _, o := range found {
		everyone = append(append(everyone, o.Ours...), o.Theirs...)
	}
	name := shortNames(everyone)
	conflicting, clean := []Overlap{}, []Overlap{}
	for _, o := range found {
		overlap := Overlap{
			Agents: slices.Sorted(slices.Values(name(slices.Concat(o.Ours, o.Theirs)))), Target: o.Target,
			Paths: o.Paths, Conflict: len(o.Conflicts) > 0, Conflicts: []FileConflict{},
		}
		for _, conflict := range o.Conflicts {
			file := FileConflict{Path: conflict.Path, Lines: map[string][]string{}}
			file.add(name(o.Ours), conflict.Ours)
			file.add(name(o.Theirs), conflict.Theirs)
			overlap.Conflicts = append(overlap.Conflicts, file)
		}
		if overlap.Conflict {
			conflicting = append(conflicting, overlap)
		} else {
			clean = append(clean, overlap)
		}
	}
	return append(conflicting, clean...), err
}

func (f FileConflict) add(agents []string, ranges []repository.Lines) {
	for _, agent := range agents {
		f.Lines[agent] = []string{}
		for _, lines := range ranges {
			f.Lines[agent] = append(f.Lines[agent], lines.String())
		}
	}
}

// shortNames returns a function that names parties, in full only where two among everyone share a name.
func shortNames(everyone []record.Party) func([]record.Party) []string {
	holder, shared := map[string]record.Address{}, map[string]bool{}
	for _, party := range everyone {
		holder[party.Name] = cmp.Or(holder[party.Name], party.Address)
		shared[party.Name] = shared[party.Name] || holder[party.Name] != party.Address
	}
	return func(parties []record.Party) []string {
		names := []string{}
		for _, party := range parties {
			if shared[party.Name] {
				party.Name = party.FullName()
			}
			names = append(names, party.Name)
		}
		return names
	}
}
