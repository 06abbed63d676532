// Package instructions gathers what CLAUDE.md, AGENTS.md and rule files tell an agent.
package instructions

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"coppice/agents/internal/catalog"
	"coppice/agents/internal/frontmatter"
)

// Sources are the absolute paths to read from. Only Worktree is needed.
type Sources struct {
	Home     string // for @~/ imports
	UserDir  string // see catalog.UserDir
	Checkout string // the user's, for CLAUDE.local.md
	Worktree string // the agent's
	// Allow, if set, may veto any file. It is given each path as spelled and with links resolved.
	Allow func(path string) bool
}

// Set is one agent's instructions. It gives out each file once, and is safe for concurrent use.
type Set struct {
	// Text is what applies from the start. It names no worktree, so siblings share it.
	Text string
	// Warnings name the files that Load left out or cut, with the cause.
	Warnings []error

	sources       Sources
	user, project scope

	mu    sync.Mutex
	given map[string]bool
	rules []rule
}

// rule waits for a file that matches one of its patterns.
type rule struct {
	file     file
	patterns []string
}

var ruleKeys = frontmatter.Keys{Prose: []string{"description"}, Other: []string{"paths"}}

// Load reads the user's instructions and rules, then the project's.
func Load(sources Sources) *Set {
	s := &Set{
		sources: sources, given: map[string]bool{},
		user: scope{dir: sources.UserDir}, project: scope{dir: sources.Worktree, confined: true},
	}
	b := s.newBatch()
	if sources.UserDir != "" {
		b.add(s.user.file("CLAUDE.md"), 0)
		b.addRules(s.user.file("rules"))
	}
	b.addFolder(".")
	b.addRules(s.project.file(".claude/rules"))
	s.Text, s.Warnings = b.text(), b.warnings
	return s
}

// Touch returns the instructions that first apply now that the agent has used the file at
// path, or "": those of the subfolders above it, and the rules whose paths match it.
func (s *Set) Touch(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.project.dir, path)
	}
	rel, ok := s.project.relative(path)
	if !ok {
		return ""
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.newBatch()
	for i, r := range rel {
		if r == filepath.Separator {
			b.addFolder(rel[:i])
		}
	}
	for _, r := range s.rules {
		if slices.ContainsFunc(r.patterns, func(pattern string) bool { return matches(pattern, rel) }) {
			b.add(r.file, 0)
		}
	}
	return b.text()
}

// matches reads a pattern as .gitignore would: with no slash it applies at any depth, and a folder covers its files.
func matches(pattern, rel string) bool {
	pattern = strings.TrimSuffix(pattern, "/")
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
	return doublestar.MatchUnvalidated(pattern, rel) || doublestar.MatchUnvalidated(pattern+"/**", rel)
}

// addFolder adds a folder's CLAUDE.md files or, if it has none, its AGENTS.md files.
func (b *batch) addFolder(rel string) {
	for _, name := range []string{"CLAUDE.md", "AGENTS.md"} {
		files := []file{b.set.project.file(rel, name), b.set.project.file(rel, ".claude", name)}
		for _, f := range files {
			b.add(f, 0)
		}
		if slices.ContainsFunc(files, file.exists) {
			break
		}
	}
	if dir := b.set.sources.Checkout; dir != "" {
		b.add(scope{dir: dir, confined: true}.file(rel, "CLAUDE.local.md"), 0)
	}
}

func (b *batch) addRules(folder file) {
	if _, err := folder.resolve(); err != nil {
		b.warn(folder, err)
		return
	}
	found, warnings := catalog.Folder{Source: folder.path}.Files()
	b.warnings = append(b.warnings, warnings...)
	for _, entry := range found {
		f := file{folder.scope, entry.Source}
		text, err := b.read(f)
		if err != nil {
			b.warn(f, err)
			continue
		}
		doc := frontmatter.Parse(f.path, text, ruleKeys)
		patterns := doc.Patterns("paths")
		if i := slices.IndexFunc(patterns, func(p string) bool { return !doublestar.ValidatePattern(p) }); i >= 0 {
			doc.Reject("paths", fmt.Sprintf("%q is not a valid glob", patterns[i]))
		}
		switch {
		case doc.Err() != nil:
			b.warnings = append(b.warnings, doc.Err())
		case len(patterns) == 0:
			b.add(f, 0)
		default:
			b.set.rules = append(b.set.rules, rule{f, patterns})
		}
	}
}

func (f file) exists() bool {
	_, err := os.Stat(f.path)
	return !errors.Is(err, fs.ErrNotExist)
}
