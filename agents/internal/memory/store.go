package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"coppice/agents/internal/frontmatter"
)

const lockPoll = 5 * time.Millisecond

// read needs no lock, since writes are atomic.
func (m *Memory) read(name string) (string, error) {
	if !fileName().MatchString(name) {
		return "", fmt.Errorf("%q is not a memory file; use a plain name such as testing.md", name)
	}
	text, err := frontmatter.ReadText(os.OpenFile, filepath.Join(m.dir, name))
	if errors.Is(err, fs.ErrNotExist) && m.checkout != "" {
		text, err = m.readSeed(name)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("read memory: %w", err)
	}
	return text, nil
}

// readSeed follows no link, since a repository could point one at the user's untracked files.
func (m *Memory) readSeed(name string) (string, error) {
	checkout, err := filepath.EvalSymlinks(m.checkout)
	if err != nil {
		return "", err
	}
	path := filepath.Join(checkout, m.seed, name)
	if resolved, err := filepath.EvalSymlinks(path); err != nil || resolved != path {
		return "", cmp.Or(err, fs.ErrNotExist)
	}
	return frontmatter.ReadText(os.OpenFile, path)
}

// update rewrites a file under the folder's lock. Change is told whether this handle has seen the current text.
func (m *Memory) update(ctx context.Context, name string, change func(current string, seen bool) (string, error)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := os.MkdirAll(m.dir, 0o700); err != nil {
		return fmt.Errorf("write memory: %w", err)
	}
	lock := flock.New(filepath.Join(m.dir, ".lock"))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return fmt.Errorf("lock memory: %w", err)
	}
	defer func() { _ = lock.Close() }() // the write is complete, and the lock ends with the process

	name = cmp.Or(name, index)
	current, err := m.read(name)
	if err != nil {
		return err
	}
	seen := m.seen[name] == current
	text, err := change(current, seen)
	if err != nil {
		return err
	}
	text = readable.Replace(strings.ToValidUTF8(text, ""))
	if err := m.write(name, text); err != nil {
		return fmt.Errorf("write memory: %w", err)
	}
	if seen {
		m.seen[name] = text
	}
	return nil
}

// readable makes text read back exactly as it is written.
var readable = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "", "\uFEFF", "")

func (m *Memory) write(name, text string) error {
	if len(text) > maxFileBytes {
		return fmt.Errorf("%s would exceed %d bytes; replace it with a shorter text", name, maxFileBytes)
	}
	files, err := fs.Glob(os.DirFS(m.dir), "*.md")
	if err != nil {
		return err
	}
	if len(files) >= maxFiles && !slices.Contains(files, name) {
		return fmt.Errorf("there are already %d files; use one of them", maxFiles)
	}
	return renameio.WriteFile(filepath.Join(m.dir, name), []byte(text), 0o600, renameio.WithTempDir(m.dir))
}
