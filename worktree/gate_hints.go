package worktree

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/charmbracelet/x/ansi"

	"coppice/internal/git"
	"coppice/worktree/internal/culprit"
)

// maxTestFiles bounds how many of a change's files are read for the names of tests.
const maxTestFiles = 8

// named returns those of among that a red run's output points at. Hints only
// save runs, so here whatever cannot be read is passed over.
func (b *batch) named(run gateRun, among []int) []int {
	if len(b.entries) == 1 {
		return nil
	}
	if b.hints == nil {
		footprints := make([]culprit.Footprint, len(b.entries))
		for i, e := range b.entries {
			footprints[i] = b.footprintOf(e)
		}
		b.hints = culprit.NewHints(footprints)
	}
	output, _ := os.ReadFile(run.log)
	if footer := bytes.LastIndex(output, []byte(logFooter)); footer >= 0 {
		output = output[:footer]
	}
	return b.hints.Named(ansi.Strip(string(output)), among)
}

func (b *batch) footprintOf(e *entry) culprit.Footprint {
	edits, _ := b.editsOf(e)
	footprint := culprit.Footprint{Paths: git.Paths(edits)}
	read := 0
	for _, edit := range edits {
		if read < maxTestFiles && edit.New.IsRegular() && testSource.MatchString(edit.Path) {
			source, _ := b.user.git().ReadFile(b.ctx, e.Change.Commit, edit.Path)
			footprint.Tests, read = append(footprint.Tests, culprit.TestNames(source)...), read+1
		}
	}
	return footprint
}

var (
	testSource   = regexp.MustCompile(`(?i)test.*\.(go|py|rs|rb|java|swift)$`)
	selectsByUs  = regexp.MustCompile(`COPPICE_(BASE|CHANGED)`)
	commandWords = regexp.MustCompile(`[\w./-]+`)
)

// gateSelects reports whether the gate seems to test only what changed, so that
// its passing a tree says nothing of the rest.
func (b *batch) gateSelects() bool {
	return b.user.commandMentions(b.ctx, b.tip, b.gate.Command, selectsByUs)
}

// commandMentions looks at a command and, in commit, at the scripts that it names and the usual homes of recipes.
func (r *Repo) commandMentions(ctx context.Context, commit, command string, words *regexp.Regexp) bool {
	const maxScript = 1 << 20
	files := append(commandWords.FindAllString(command, 32), "Makefile", "justfile", "package.json")
	return words.MatchString(command) || slices.ContainsFunc(files, func(file string) bool {
		var script []byte
		if !filepath.IsAbs(file) {
			script, _ = r.git().ReadFile(ctx, commit, file)
		} else if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && info.Size() < maxScript {
			script, _ = os.ReadFile(file)
		}
		return words.Match(script)
	})
}
