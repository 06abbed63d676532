package shell

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// state is what one call leaves to the next. It holds only the variables that
// commands changed: the rest, such as the mark by which a call's processes are
// known, must come afresh from the launcher.
type state struct {
	folder string
	set    map[string]string
	unset  []string
}

// script returns the commands that bring a new shell to the state.
func (s state) script() string {
	var script strings.Builder
	fmt.Fprintf(&script, "cd %s || exit\n", quote(s.folder))
	for _, name := range s.unset {
		fmt.Fprintf(&script, "unset %s\n", name)
	}
	for name, value := range s.set {
		fmt.Fprintf(&script, "export %s=%s\n", name, quote(value))
	}
	return script.String()
}

// quote keeps every byte, in any POSIX shell.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// update takes in what call.sh saved. A shell that was killed or replaced saved nothing, and changes nothing.
func (s *state) update(scratch string) {
	_, before, hasBefore := readSaved(filepath.Join(scratch, "before"))
	folder, after, hasAfter := readSaved(filepath.Join(scratch, "after"))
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
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// shellsOwn are variables that a shell sets by itself, or refuses to have set.
	shellsOwn = []string{"_", "PWD", "SHLVL", "SHELLOPTS", "BASHOPTS", "coppice_state", "coppice_command"}
)

// readSaved reads a folder and variables, each ended by a NUL, and the one more NUL that marks them complete.
func readSaved(path string) (folder string, variables map[string]string, ok bool) {
	data, err := os.ReadFile(path)
	saved, complete := strings.CutSuffix(string(data), "\x00\x00")
	if err != nil || !complete {
		return "", nil, false
	}
	fields := strings.Split(saved, "\x00")
	variables = map[string]string{}
	for _, entry := range fields[1:] {
		if name, value, _ := strings.Cut(entry, "="); variableName.MatchString(name) && !slices.Contains(shellsOwn, name) {
			variables[name] = value
		}
	}
	return fields[0], variables, true
}
