package authority

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"coppice/configs"
)

// Ledger is what a person has granted in one repository. It is kept in the
// user's state folder, where no clone, copy or agent can bring one.
type Ledger struct {
	Repository string `json:"repository"`
	// Trusted holds the grants that `coppice trust` showed.
	Trusted []string `json:"trusted"`
	// Approved holds the rules that were approved for good.
	Approved []string `json:"approved"`
}

// stateDir is the repository's folder in the user's state.
func (p Place) stateDir() (string, error) {
	state, err := configs.StateDir(p.Env)
	sum := sha256.Sum256([]byte(p.CommonDir))
	return filepath.Join(state, "repositories", fmt.Sprintf("%x", sum[:8])), err
}

// LedgerPath returns the ledger's file, or "" if the user has no state folder.
func (p Place) LedgerPath() string {
	dir, err := p.stateDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "granted.json")
}

func (p Place) readLedger() (ledger Ledger, err error) {
	data, err := os.ReadFile(p.LedgerPath())
	if errors.Is(err, fs.ErrNotExist) {
		return Ledger{Repository: p.CommonDir}, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &ledger)
	}
	if err != nil {
		return ledger, fmt.Errorf("read %s: %w", p.LedgerPath(), err)
	}
	return ledger, nil
}

// Amend changes the ledger.
func (p Place) Amend(change func(*Ledger)) error {
	dir, err := p.stateDir()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, "granted.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Close() }() // so does the process's end
	ledger, err := p.readLedger()
	if err != nil {
		return err
	}
	change(&ledger)
	data, err := json.MarshalIndent(ledger, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(p.LedgerPath(), append(data, '\n'), 0o600)
}
