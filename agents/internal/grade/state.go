package grade

import (
	"maps"
	"path/filepath"
	"slices"
)

// state is what is known of the shell at one point of a command. Its map and slice are never changed in place.
type state struct {
	// dir is the folder, or Unknown.
	dir  string
	vars map[string]string
	// lead holds the assignments and wrappers, such as sudo, that change what a program does.
	lead []string
	// input is the text of a here-document, or Unknown.
	input string
}

// outcome is the state after a command, by its exit status.
type outcome struct{ ok, failed state }

func always(s state) outcome { return outcome{s, s} }

func (o outcome) either() state { return o.ok.join(o.failed) }

// join keeps what holds in all of the states.
func (s state) join(others ...state) state {
	for _, other := range others {
		if s.dir != other.dir {
			s.dir = Unknown
		}
		if !maps.Equal(s.vars, other.vars) {
			s.vars = maps.Clone(s.vars)
			maps.DeleteFunc(s.vars, func(name, value string) bool {
				theirs, ok := other.vars[name]
				return !ok || theirs != value
			})
		}
	}
	return s
}

// maxVariables bounds the cost of copying a state.
const maxVariables = 64

func (s state) with(name, value string) state {
	s.vars = maps.Clone(s.vars)
	if delete(s.vars, name); Known(value) && len(s.vars) < maxVariables {
		s.vars[name] = value
	}
	return s
}

func (s state) home() string {
	if home, ok := s.vars["HOME"]; ok {
		return home
	}
	return Unknown
}

// child is the state of a new shell, which has none of this one's own variables.
func (s state) child() state {
	s.vars = map[string]string{"HOME": s.home()}
	return s
}

func (s state) led(words ...string) state {
	s.lead = slices.Concat(s.lead, words)
	return s
}

// path is where a name leads. It is not cleaned, since ".." may follow a link.
func (s state) path(name string) string {
	switch {
	case !Known(name):
		return Unknown + name
	case filepath.IsAbs(name):
		return name
	}
	return s.dir + "/" + name
}

func (s state) files(use Use, names ...string) []File {
	var files []File
	for _, name := range names {
		if name != "/dev/null" && (use == Writes || name != "-" && !isInput(name)) {
			files = append(files, File{s.path(name), use})
		}
	}
	return files
}

// pipePath stands for the path that a process substitution expands to.
const pipePath = "/dev/fd/63"

func isInput(name string) bool { return name == "/dev/stdin" || name == pipePath }
