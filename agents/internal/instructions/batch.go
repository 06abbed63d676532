package instructions

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"coppice/agents/internal/frontmatter"
)

const (
	maxFileBytes  = 40_000
	maxBatchBytes = 100_000
	maxHops       = 4
	cutNote       = "\n[Cut here. Read the file for the rest.]"
)

// batch is the instructions that an agent is given at one time.
type batch struct {
	set      *Set
	out      strings.Builder
	warnings []error
}

func (s *Set) newBatch() *batch { return &batch{set: s} }

func (b *batch) text() string {
	if b.out.Len() == 0 {
		return ""
	}
	return "# Instructions from the user and the project\n\nFollow these. Where they differ, later ones win." + b.out.String()
}

func (b *batch) warn(f file, err error) {
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		b.warnings = append(b.warnings, fmt.Errorf("instructions in %s: %w", f.label(), err))
	}
}

// add appends a file that is hops imports away from a top one, and then what it imports.
func (b *batch) add(f file, hops int) {
	resolved, err := f.resolve()
	if err != nil {
		b.warn(f, err)
		return
	}
	if b.set.given[resolved] {
		return
	}
	room := min(maxFileBytes, maxBatchBytes-b.out.Len())
	if room <= 0 {
		b.warn(f, fmt.Errorf("left out, since others fill the limit of %d bytes", maxBatchBytes))
		return
	}
	text, err := b.read(f)
	if err != nil {
		b.warn(f, err)
		return
	}
	b.set.given[resolved] = true
	if doc := frontmatter.Parse(f.path, text, ruleKeys); doc.Has("paths") || doc.Has("description") {
		text = doc.Body
	}
	text, imports := scan(text)
	if len(text) > room {
		text = strings.ToValidUTF8(text[:room], "") + cutNote
		b.warn(f, fmt.Errorf("cut after %d bytes", room))
	}
	if text != "" {
		fmt.Fprintf(&b.out, "\n\n## From %s\n\n%s", f.label(), text)
	}
	for _, spelled := range imports {
		switch imported, ok := b.locate(file{f.scope, resolved}, spelled); {
		case ok && hops < maxHops:
			b.add(imported, hops+1)
		case ok:
			b.warn(imported, fmt.Errorf("left out, since it is more than %d imports deep", maxHops))
		}
	}
}

// locate returns the file that an import names. Most words after an @ name none.
func (b *batch) locate(from file, spelled string) (file, bool) {
	path, _, _ := strings.Cut(strings.ReplaceAll(spelled, `\ `, " "), "#")
	if rest, ok := strings.CutPrefix(path, "~/"); ok && b.set.sources.Home != "" {
		path = filepath.Join(b.set.sources.Home, rest)
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(from.path), path)
	}
	for _, candidate := range []string{path, strings.TrimRight(path, `.,;:!?)]*_"'`)} {
		if info, err := os.Stat(candidate); err == nil && !info.IsDir() {
			return file{from.scope, filepath.Clean(candidate)}, true
		}
	}
	return file{}, false
}
