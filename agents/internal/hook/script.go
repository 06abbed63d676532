package hook

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"coppice/internal/lazy"
)

var interpreter = lazy.Regexp(`^(\.|source|exec|env|(ba|da|z)?sh|python[\d.]*|node|tsx|bun|deno|uv|ruby|perl|php)$`)

func (s Source) variables() []string {
	variables := []string{"CLAUDE_PROJECT_DIR=" + s.Root}
	if s.PluginRoot != "" {
		variables = append(variables, "CLAUDE_PLUGIN_ROOT="+s.PluginRoot)
	}
	return variables
}

// substitute stands in for the shell that the args form lacks.
func (s Source) substitute(word string) string {
	for _, variable := range s.variables() {
		name, value, _ := strings.Cut(variable, "=")
		word = strings.NewReplacer("${"+name+"}", value, "$"+name, value).Replace(word)
	}
	return word
}

// literal returns a word's value as far as it is known before running, or "".
func (s Source) literal(word *syntax.Word) string {
	text, _ := expand.Literal(&expand.Config{
		Env:       expand.ListEnviron(s.variables()...),
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", errors.ErrUnsupported }, // nil would panic
	}, word)
	return text
}

// args returns what to run. A script named by a relative path is taken from the
// checkout, where it was trusted: the copy in a worktree is the model's to edit.
func (h Handler) args() []string {
	if h.spec.Args != nil {
		args := h.words()
		if i := scriptIndex(h.source.Root, args); i >= 0 {
			args[i] = filepath.Join(h.source.Root, args[i])
		}
		return args
	}
	shell := "/bin/sh"
	if h.spec.Shell == "bash" {
		shell = "bash"
	}
	return []string{shell, "-c", h.anchoredCommand()}
}

func (h Handler) anchoredCommand() string {
	var offsets []uint
	h.walk(func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok {
			words := make([]string, len(call.Args))
			for i, word := range call.Args {
				if !strings.Contains(h.spec.Command[word.Pos().Offset():word.End().Offset()], "$") {
					words[i] = h.source.literal(word)
				}
			}
			if i := scriptIndex(h.source.Root, words); i >= 0 {
				offsets = append(offsets, call.Args[i].Pos().Offset())
			}
		}
		return true
	})
	slices.Sort(offsets)
	command := h.spec.Command
	for _, offset := range slices.Backward(offsets) {
		command = command[:offset] + `"$CLAUDE_PROJECT_DIR"/` + command[offset:]
	}
	return command
}

// scriptIndex finds the word that names, relative to root, the file that a
// command runs: the program, or what an interpreter is given. It is -1 if none does.
func scriptIndex(root string, words []string) int {
	for i, word := range words {
		switch {
		case interpreter().MatchString(filepath.Base(word)) && (filepath.IsAbs(word) || !strings.Contains(word, "/")):
		case i > 0 && (strings.HasPrefix(word, "-") || word == "run" || strings.Contains(word, "=")):
		case root != "" && filepath.IsLocal(word) && (i > 0 || strings.Contains(word, "/")) && isFile(filepath.Join(root, word)):
			return i
		default:
			return -1
		}
	}
	return -1
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// walk visits the command's syntax, and reports whether it parsed.
func (h Handler) walk(visit func(syntax.Node) bool) bool {
	file, err := syntax.NewParser().Parse(strings.NewReader(h.spec.Command), "")
	if err == nil {
		syntax.Walk(file, visit)
	}
	return err == nil
}

// words returns the command's words, less the files it redirects output to: a
// log that it writes must not undo its trust.
func (h Handler) words() []string {
	var words []string
	if h.spec.Args == nil && h.walk(func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Redirect:
			return !slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll}, node.Op)
		case *syntax.Word:
			words = append(words, h.source.literal(node))
		case *syntax.Lit:
			words = append(words, node.Value) // the tail of $(git rev-parse --show-toplevel)/hook.sh
		}
		return true
	}) {
		return words
	}
	for _, word := range slices.Concat([]string{h.spec.Command}, h.spec.Args) {
		words = append(words, h.source.substitute(word))
	}
	return words
}
