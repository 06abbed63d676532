package overlap

import (
	"testing"

	"golang.org/x/time/rate"

	"coppice/orchestrator/internal/protocol"
)

func TestOnlySnapshotsOfUnsharedFilesAreRationed(t *testing.T) {
	t.Parallel()
	r := newRation()
	r.limiter = rate.NewLimiter(0, 0)
	wrote := func(key string, paths ...string) *tree {
		tree := &tree{author: author{key: key}}
		for _, path := range paths {
			tree.hear(protocol.EditNotice{Wrote: true, Path: path})
		}
		r.note(tree)
		return tree
	}
	first, alone, asked := wrote("first", "own", "shared"), wrote("alone", "a", "a"), wrote("asked", "b")
	if r.allows(first) || r.allows(alone) || r.allows(asked) {
		t.Error("a snapshot that can show no clash was not rationed")
	}
	asked.retake()
	for _, urgent := range []*tree{wrote("second", "shared"), first, asked, wrote("command first", "", "c"), wrote("command last", "d", "")} {
		if !r.allows(urgent) {
			t.Errorf("%s has to wait", urgent.key)
		}
	}
}
