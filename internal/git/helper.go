package git

import (
	"bufio"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"coppice/internal/disk"
	"coppice/internal/proc"
)

const (
	// helperIdle is how long a helper waits for more work.
	helperIdle = 2 * time.Second
	// maxHelpers of a kind work at once, since each waits for the disk.
	maxHelpers = 4
)

// helpers are long-lived git processes of one kind, which serve every copy of a
// Repo. They only save time: after any error the caller starts a git of its own.
type helpers struct {
	repo   Repo
	args   []string
	places chan struct{}

	mu   sync.Mutex
	idle []*helper
}

func newHelpers(r Repo, args ...string) *helpers {
	return &helpers{repo: r, args: args, places: make(chan struct{}, maxHelpers)}
}

type helper struct {
	process  *proc.Process
	requests *os.File
	answers  *os.File
	lines    *bufio.Reader
	// scratch is a file without a name, which git has as descriptor 3.
	scratch *os.File
	// packs is the folder of packs at the start. git would believe in objects that git gc has taken since.
	packs  disk.Stamp
	expiry *time.Timer
}

// use lends f a helper, which is ended if f fails.
func (hs *helpers) use(f func(*helper) error) (err error) {
	hs.places <- struct{}{}
	defer func() { <-hs.places }()
	packs := disk.StampOf(filepath.Join(hs.repo.gitDir, "objects/pack"))
	h := hs.take(nil)
	for ; h != nil && h.packs != packs; h = hs.take(nil) {
		h.close()
	}
	if h == nil {
		if h, err = hs.start(); err != nil {
			return err
		}
		h.packs = packs
	}
	if err := f(h); err != nil {
		h.close()
		return err
	}
	hs.mu.Lock()
	defer hs.mu.Unlock()
	hs.idle = append(hs.idle, h)
	h.expiry = time.AfterFunc(helperIdle, func() {
		if hs.take(h) != nil {
			h.close()
		}
	})
	return nil
}

// take returns h if it is idle or, for nil, the one used last.
func (hs *helpers) take(h *helper) *helper {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	i := len(hs.idle) - 1
	if h != nil {
		i = slices.Index(hs.idle, h)
	}
	if i < 0 {
		return nil
	}
	h = hs.idle[i]
	hs.idle = slices.Delete(hs.idle, i, i+1)
	h.expiry.Stop()
	return h
}

func (hs *helpers) close() {
	for h := hs.take(nil); h != nil; h = hs.take(nil) {
		h.close()
	}
}

func (hs *helpers) start() (*helper, error) {
	scratch, err := os.CreateTemp("", "coppice-object-")
	if err != nil {
		return nil, err
	}
	gitIn, requests, inErr := os.Pipe()
	answers, gitOut, outErr := os.Pipe()
	defer func() { _, _ = gitIn.Close(), gitOut.Close() }() // git has its own copies
	h := &helper{requests: requests, answers: answers, lines: bufio.NewReader(answers), scratch: scratch}
	if err = errors.Join(inErr, outErr, os.Remove(scratch.Name())); err == nil {
		cmd := hs.repo.command(call{args: hs.args, durable: true, env: []string{"GIT_FLUSH=1"}})
		cmd.Stdin, cmd.Stdout, cmd.Files = gitIn, gitOut, []*os.File{scratch}
		h.process, err = hs.repo.launcher.Start(context.Background(), cmd)
	}
	if err != nil {
		h.close()
		return nil, err
	}
	return h, nil
}

// close returns when git has seen its input end, and let go of its locks.
func (h *helper) close() {
	_, _, _ = h.requests.Close(), h.answers.Close(), h.scratch.Close()
	if h.process != nil {
		<-h.process.Done()
	}
}

// ask sends a request, and returns the last of the lines that answer it.
func (h *helper) ask(request string, lines int) (answer string, err error) {
	_, err = h.requests.WriteString(request)
	for ; err == nil && lines > 0; lines-- {
		answer, err = h.lines.ReadString('\n')
	}
	return strings.TrimSuffix(answer, "\n"), err
}

// store has a git hash-object write content, and returns its id.
func (h *helper) store(content []byte) (string, error) {
	_, err := h.scratch.WriteAt(content, 0) // git on macOS reads from our offset, and moves it
	_, seekErr := h.scratch.Seek(0, 0)
	if err := errors.Join(err, seekErr, h.scratch.Truncate(int64(len(content)))); err != nil {
		return "", err
	}
	return h.ask("/dev/fd/3\n", 1)
}
