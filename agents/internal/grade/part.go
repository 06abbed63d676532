// Package grade parses a shell command into the parts that permissions judge.
// It errs towards knowing less: what it cannot resolve it marks, and never guesses.
package grade

import (
	"slices"
	"strings"
)

// Unknown stands in a word for text that only running the command would tell.
const Unknown = "\uE000"

// Known reports whether text is fully resolved.
func Known(text string) bool { return !strings.Contains(text, Unknown) }

// Shell is where a command would run.
type Shell struct {
	// Dir is the shell's folder, and Root the worktree.
	Dir, Root, Home string
	// POSIX says that there is no bash, so sh runs the command.
	POSIX bool
	// Alias returns what a git alias stands for in a folder, or "".
	Alias func(dir, name string) string
	// Reconfigured, if set, reports whether a model has given git a setting that could run a program.
	Reconfigured func() bool
}

// Part is one program that a command runs, or one other thing that it does.
type Part struct {
	// Words are the program and its arguments, with quotes, braces and globs resolved.
	Words []string
	// Typed is the text before git's harmless options were dropped from Words. All rules match it too.
	Typed string
	// Spellings are other ways to say the same, which deny and ask rules match too.
	Spellings []string
	// ReadOnly parts change nothing, and run nothing but what other parts tell of.
	ReadOnly bool
	// Opaque parts may do more than their words say, so no prefix rule allows them.
	Opaque bool
	// Redirect parts run nothing. They only open a file.
	Redirect bool
	// Critical parts remove the root, a top-level folder, the home folder or the shell's own.
	Critical bool
	// Files are those that a redirect or a recognised file command names.
	Files []File
}

// File is a path that a part uses. It is absolute but not cleaned, unless it starts with Unknown.
type File struct {
	Path string
	Use  Use
}

// Use is what is done with a file.
type Use int

// The uses.
const (
	Reads     Use = iota
	ListsTree     // the names of all that is below it
	ReadsTree     // the content of all that is below it
	Writes
)

// Text returns the part as rules see it.
func (p Part) Text() string { return strings.Join(p.Words, " ") }

// Parts is a graded command.
type Parts []Part

// ReadOnly reports whether the command as a whole changes nothing.
func (parts Parts) ReadOnly() bool {
	return !slices.ContainsFunc(parts, func(p Part) bool { return !p.ReadOnly })
}
