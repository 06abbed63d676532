package daemon

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"

	"coppice/configs"
	"coppice/orchestrator/internal/record"
)

// Home is the folder, in a repository's git directory, of all that its daemon stores.
type Home string

// HomeOf returns the home of the repository with this common git directory.
func HomeOf(commonDir string) Home { return Home(filepath.Join(commonDir, "coppice")) }

func (h Home) path(name string) string { return filepath.Join(string(h), name) }

// Log is the file that a daemon in the background writes to.
func (h Home) Log() string { return h.path("daemon.log") }

// GateLogs is the folder of the gate's logs.
func (h Home) GateLogs() string { return h.path("queue/gates") }

// SessionScratch is a folder for a session that watches its own checkout.
func (h Home) SessionScratch(address record.Address) string {
	return h.path(fmt.Sprintf("watched/%x", sha256.Sum256([]byte(address))))
}

// id follows the path, so that a copy of a repository shares nothing with the original.
func (h Home) id() string {
	sum := sha256.Sum256([]byte(h))
	return fmt.Sprintf("%x", sum[:8])
}

// Socket is not in the home, since its path may have only 104 bytes, nor under
// $TMPDIR, since every shell of the user's must find the same one.
func (h Home) Socket() string {
	return fmt.Sprintf("/tmp/coppice-%d/%s.sock", os.Getuid(), h.id())
}

// secureSocketDir makes sure that only the user can reach, or have made, the socket.
func (h Home) secureSocketDir() error {
	dir := filepath.Dir(h.Socket())
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); !ok || int(owner.Uid) != os.Getuid() || !info.IsDir() || info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("%s must be a folder that only you can open; remove it", dir)
	}
	return nil
}

// Exists reports whether a daemon has ever run here.
func (h Home) Exists() bool {
	_, err := os.Stat(h.path("format"))
	return err == nil
}

// CheckFormat refuses a store that a later release wrote.
func (h Home) CheckFormat() error {
	text, err := os.ReadFile(h.path("format"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	format, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || format < 1 || format > record.Format {
		return fmt.Errorf("the store in %s has format %.20q, and this Coppice knows formats up to %d: upgrade Coppice", string(h), strings.TrimSpace(string(text)), record.Format)
	}
	return nil
}

// create makes the home, for the user alone: transcripts hold whatever tools printed.
func (h Home) create() error {
	if err := h.CheckFormat(); err != nil {
		return err
	}
	if err := os.Mkdir(string(h), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := os.Chmod(string(h), 0o700); err != nil || h.Exists() {
		return err
	}
	return renameio.WriteFile(h.path("format"), []byte(strconv.Itoa(record.Format)+"\n"), 0o600, renameio.WithTempDir(string(h)))
}

// HoldsSlot reports whether dir is one of the daemon's worktrees.
func (h Home) HoldsSlot(dir string) bool { return strings.Contains(dir, "/worktrees/"+h.id()+"/") }

// poolDir returns the folder of the repository's slots. It is remembered, so
// that a daemon started from another shell still finds work left in them.
func (h Home) poolDir(env []string) (string, error) {
	if known, err := os.ReadFile(h.path("pool")); err == nil && strings.HasSuffix(string(known), h.id()) {
		if _, err := os.Stat(string(known)); err == nil {
			return string(known), nil
		}
	}
	state, err := configs.StateDir(env)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(state, "worktrees", h.id())
	return dir, renameio.WriteFile(h.path("pool"), []byte(dir), 0o600, renameio.WithTempDir(string(h)))
}

// Clone returns the id by which a cluster knows this repository, or "" if it was never on one.
func (h Home) Clone() string {
	id, err := os.ReadFile(h.path("clone"))
	if err != nil {
		return ""
	}
	return h.id() + "-" + string(id) // machines can have the same paths, and a copy has the same file
}

// Enlist is Clone, but first makes an id if there is none.
func (h Home) Enlist() (string, error) {
	if id := h.Clone(); id != "" {
		return id, nil
	}
	id := rand.Text()
	draft := h.path("clone-" + id)
	if err := h.create(); err != nil {
		return "", err
	} else if err := os.WriteFile(draft, []byte(id), 0o600); err != nil {
		return "", err
	}
	if err := os.Link(draft, h.path("clone")); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return h.Clone(), os.Remove(draft)
}
