package git

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"syscall"

	"coppice/internal/proc"
)

// ErrNotFound is returned for a revision or a path that does not exist.
var ErrNotFound = errors.New("not found")

// Error is a run of git that did not succeed. It matches syscall.ENOSPC when the disk is full.
type Error struct {
	Command string
	Code    int
	Stderr  string
	// Lock is the lock file that stood in the way, if one did.
	Lock     string
	diskFull bool
}

func (e *Error) Error() string {
	switch {
	case e.Lock != "":
		return fmt.Sprintf("git %s: %s is locked; if no git command is running, remove that file", e.Command, e.Lock)
	case e.diskFull:
		return fmt.Sprintf("git %s: the disk is full; free some space, for instance with `coppice gc`", e.Command)
	case e.Stderr == "":
		return fmt.Sprintf("git %s: exit status %d", e.Command, e.Code)
	}
	return fmt.Sprintf("git %s: %s", e.Command, e.Stderr)
}

// Is lets callers treat git's full disk like their own.
func (e *Error) Is(target error) bool { return e.diskFull && target == syscall.ENOSPC }

var (
	busyLock = regexp.MustCompile(`Unable to create '(.*\.lock)': File exists`)
	fullDisk = regexp.MustCompile(`No space left on device|Out of diskspace|[Dd]is[kc] quota exceeded`)
)

// classify turns the end of a git process into an *Error, if git itself failed.
func classify(command string, err error, stderr string) error {
	exit, ok := errors.AsType[*proc.ExitError](err)
	if !ok {
		return err
	}
	failure := &Error{
		Command: command, Code: exit.Code, Stderr: strings.TrimSpace(stderr),
		diskFull: fullDisk.MatchString(stderr),
	}
	if lock := busyLock.FindStringSubmatch(stderr); lock != nil {
		failure.Lock = lock[1]
	}
	return failure
}

// exited reports whether err is git's exit with code.
//
//nolint:unparam // the code at each call says what git documents
func exited(err error, code int) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Code == code
}

// said reports whether git failed with one of the phrases.
func said(err error, phrases *regexp.Regexp) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && phrases.MatchString(failure.Stderr)
}
