package shell

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"coppice/agents/internal/grade"
	"coppice/internal/lazy"
	"coppice/internal/proc"
)

// state is what one call leaves to the next. It holds only the variables that
// commands changed: the rest, such as the mark by which a call's processes are
// known, must come afresh from the launcher.
type state struct {
	folder string
	set    map[string]string
	unset  []string
}

const maxStateBytes = 8 << 20

// inert parts the state from the variables that could change what a command means.
func (s state) inert() (_ state, withheld map[string]string) {
	kept := state{folder: s.folder, set: map[string]string{}}
	withheld = map[string]string{}
	for name, value := range s.set {
		if grade.Inert(name) {
			kept.set[name] = value
		} else if name != "OLDPWD" {
			withheld[name] = value
		}
	}
	return kept, withheld
}

// script returns the commands that bring a new shell to the state.
func (s state) script() string {
	var script strings.Builder
	fmt.Fprintf(&script, "cd %s || exit\n", proc.Quote(s.folder))
	for _, name := range s.unset {
		fmt.Fprintf(&script, "unset %s\n", name)
	}
	for name, value := range s.set {
		fmt.Fprintf(&script, "export %s=%s\n", name, proc.Quote(value))
	}
	return script.String()
}

// update takes in what call.sh saved. A shell that was killed or replaced saved nothing, and changes nothing.
func (s *state) update(temp *os.Root, scratch string) {
	_, before, hasBefore := readSaved(temp, filepath.Join(scratch, "before"))
	folder, after, hasAfter := readSaved(temp, filepath.Join(scratch, "after"))
	if !hasBefore || !hasAfter {
		return
	}
	if filepath.IsAbs(folder) {
		s.folder = folder
	}
	s.unset = nil
	for name, old := range before {
		if value, kept := after[name]; !kept {
			s.unset = append(s.unset, name)
		} else if value == old {
			delete(after, name)
		}
	}
	s.set = after
}

var (
	variableName = lazy.Regexp(`^[A-Za-z_]\w*$`)
	// shellsOwn are variables that a shell sets by itself, or refuses to have set.
	shellsOwn = []string{"_", "PWD", "SHLVL", "SHELLOPTS", "BASHOPTS", "coppice_state", "coppice_command"}
)

// readSaved reads a folder and variables, each ended by a NUL, and the one more NUL that marks them complete.
func readSaved(temp *os.Root, name string) (folder string, variables map[string]string, ok bool) {
	file, err := temp.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", nil, false
	}
	defer func() { _ = file.Close() }()  // it was only read
	_ = file.SetReadDeadline(time.Now()) // only a pipe has one, and a command could have put it there
	data, err := io.ReadAll(io.LimitReader(file, maxStateBytes))
	saved, complete := strings.CutSuffix(string(data), "\x00\x00")
	if err != nil || !complete {
		return "", nil, false
	}
	fields := strings.Split(saved, "\x00")
	variables = map[string]string{}
	for _, entry := range fields[1:] {
		if name, value, _ := strings.Cut(entry, "="); variableName().MatchString(name) && !slices.Contains(shellsOwn, name) {
			variables[name] = value
		}
	}
	return fields[0], variables, true
}
