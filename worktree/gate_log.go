package worktree

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"coppice/internal/proc"
	"coppice/worktree/internal/culprit"
)

const (
	// A log holds its first logHead bytes as they come, and logRest of the others at the end.
	logHead, logRest     = 8 << 20, 2 << 20
	maxLogs, maxLogBytes = 2000, 256 << 20
	// logFooter starts the line that says how a command failed.
	logFooter = "\ncoppice: "
)

// gateLogs is a folder with the logs of the latest gate runs.
type gateLogs struct{ dir string }

func (l *gateLogs) create() (*gateLog, error) {
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return nil, err
	}
	l.prune()
	file, err := os.CreateTemp(l.dir, time.Now().UTC().Format("20060102-150405.000")+"-*.log")
	if err != nil {
		return nil, err
	}
	return &gateLog{file: file, rest: proc.NewOutput(logRest)}, nil
}

// prune removes the oldest logs. One that it misses goes the next time.
func (l *gateLogs) prune() {
	files, _ := os.ReadDir(l.dir)
	var bytes int64
	for i, file := range slices.Backward(files) {
		if info, err := file.Info(); err == nil {
			bytes += info.Size()
		}
		if bytes > maxLogBytes || len(files)-i >= maxLogs {
			_ = os.Remove(filepath.Join(l.dir, file.Name()))
		}
	}
}

// gateLog takes a command's output. A full disk shortens it and never fails the command.
type gateLog struct {
	mu   sync.Mutex
	file *os.File
	head []byte
	rest *proc.Output
}

func (l *gateLog) path() string { return l.file.Name() }

func (l *gateLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := min(len(p), logHead-len(l.head))
	l.head = append(l.head, p[:n]...)
	_, _ = l.file.Write(p[:n])
	_, _ = l.rest.Write(p[n:])
	return len(p), nil
}

// close completes the file and returns its text.
func (l *gateLog) close() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	rest := l.rest.String()
	_, _ = l.file.WriteString(rest)
	_ = l.file.Close()
	return string(l.head) + rest
}

// excerpt returns the first failures in output, with the lines around them, and its end.
func excerpt(output string) string {
	const (
		failureBytes, tailBytes = 4 << 10, 2 << 10
		before, after           = 2, 6
	)
	lines := strings.Split(strings.TrimSpace(ansi.Strip(strings.ToValidUTF8(output, "\uFFFD"))), "\n")
	keep := make([]bool, len(lines))
	budget := 0
	take := func(i int) {
		if !keep[i] && budget > 0 {
			lines[i] = ansi.Truncate(lines[i], 400, "…")
			keep[i], budget = true, budget-len(lines[i])-1
		}
	}
	budget = failureBytes
	for i := 0; i < len(lines) && budget > 0; i++ {
		if culprit.ReportsFailure(lines[i]) {
			for near := max(0, i-before); near < min(len(lines), i+1+after); near++ {
				take(near)
			}
		}
	}
	budget = max(budget, 0) + tailBytes
	for i := range slices.Backward(lines) {
		take(i)
	}
	var kept []string
	for i, line := range lines {
		if keep[i] {
			kept = append(kept, line)
		} else if i == 0 || keep[i-1] {
			kept = append(kept, "[…]")
		}
	}
	return strings.Join(kept, "\n")
}
