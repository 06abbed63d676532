package overlap

import (
	"bytes"
	"encoding/gob"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"coppice/orchestrator/internal/record"
)

// clash is a conflict in one file, as one reader hears of it. Ours and Theirs
// are the keys of trees. Theirs is "" for what has landed.
type clash struct {
	Reader       record.Address
	Ours, Theirs string
	Path         string
}

// ledger remembers the clashes that have been told, also across a crash, each with the number of its places.
type ledger struct {
	file  string
	told  map[clash]int
	dirty bool
}

func openLedger(file string) *ledger {
	l := &ledger{file: file, told: map[clash]int{}}
	content, _ := os.ReadFile(file)                              // at worst, a warning is repeated
	_ = gob.NewDecoder(bytes.NewReader(content)).Decode(&l.told) // likewise
	return l
}

// isNews reports whether a clash has not been told, or has spread to more places since.
func (l *ledger) isNews(c clash, places int) bool { return max(1, places) > l.told[c] }

func (l *ledger) note(c clash, places int) { l.told[c], l.dirty = max(1, places), true }

// forget drops the clashes that are over, so that one which comes back is told again.
func (l *ledger) forget(over func(clash) bool) {
	for c := range l.told {
		if over(c) {
			delete(l.told, c)
			l.dirty = true
		}
	}
}

func (l *ledger) save() error {
	if !l.dirty {
		return nil
	}
	l.dirty = false
	var content bytes.Buffer
	if err := gob.NewEncoder(&content).Encode(l.told); err != nil {
		return err
	}
	return renameio.WriteFile(l.file, content.Bytes(), 0o600, renameio.WithTempDir(filepath.Dir(l.file)))
}
