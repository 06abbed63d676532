package git

import (
	"errors"
	"sync"

	"coppice/internal/killpoint"
)

// writers does the writes that every task needs, without a process for each.
type writers struct {
	trees, commits, refs *helpers
	identities           identities

	mu      sync.Mutex
	next    *refBatch // still open to more
	writing sync.Mutex
}

func newWriters(r Repo) *writers {
	return &writers{
		trees:   newHelpers(r, "hash-object", "-w", "-t", "tree", "--no-filters", "--stdin-paths"),
		commits: newHelpers(r, "hash-object", "-w", "-t", "commit", "--no-filters", "--stdin-paths"),
		refs:    newHelpers(r, "update-ref", "-m", "coppice", "-z", "--stdin"),
	}
}

type refBatch struct {
	fields []string
	once   sync.Once
	err    error
}

// updateRefs carries out commands of update-ref, in one transaction with those
// that other callers have brought while the last one was being written.
func (w *writers) updateRefs(write string, commands [][]string) error {
	if w == nil {
		return errors.ErrUnsupported
	}
	killpoint.Reach("before-" + write)
	defer killpoint.Reach("after-" + write)
	w.mu.Lock()
	if w.next == nil {
		w.next = &refBatch{fields: []string{"start"}}
	}
	batch := w.next
	for _, command := range commands {
		batch.fields = append(append(batch.fields, "option no-deref"), command...)
	}
	w.mu.Unlock()
	batch.once.Do(func() {
		w.writing.Lock()
		defer w.writing.Unlock()
		w.mu.Lock()
		w.next = nil
		w.mu.Unlock()
		batch.err = w.refs.use(func(h *helper) error {
			_, err := h.ask(joinZ(append(batch.fields, "commit")), 2) // git ends at an error
			return err
		})
	})
	return batch.err
}
