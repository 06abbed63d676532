package culprit

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Footprint is what a gate's output might call a change by.
type Footprint struct {
	Paths []string
	Tests []string
}

// kind is a way of naming a change. Those from stem on are often plain words,
// so they count only when no other kind names anything.
type kind int

const (
	exact kind = iota
	baseName
	folder
	stem
	ancestor
	kinds
)

// Hints tells which changes a gate's output points at.
type Hints struct {
	owners [kinds]map[string][]int
	// spaced are the paths that words would split, which are searched for whole.
	spaced []string
}

// NewHints indexes changes by their position. A name that all share is left out.
func NewHints(changes []Footprint) *Hints {
	h := &Hints{}
	for k := range h.owners {
		h.owners[k] = map[string][]int{}
	}
	for change, footprint := range changes {
		for _, file := range footprint.Paths {
			h.addPath(change, file)
		}
		for _, test := range footprint.Tests {
			h.add(exact, test, change)
		}
	}
	for _, names := range h.owners {
		maps.DeleteFunc(names, func(_ string, owners []int) bool { return len(owners) == len(changes) })
	}
	return h
}

func (h *Hints) addPath(change int, file string) {
	if strings.ContainsFunc(file, endsWord) && h.owners[exact][file] == nil {
		h.spaced = append(h.spaced, file)
	}
	base := path.Base(file)
	h.add(exact, file, change)
	h.add(baseName, base, change)
	h.add(stem, strings.TrimSuffix(base, path.Ext(base)), change)
	for dir, k := path.Dir(file), folder; dir != "." && dir != "/"; dir, k = path.Dir(dir), ancestor {
		h.add(k, dir, change)
	}
}

func (h *Hints) add(k kind, name string, change int) {
	owners := h.owners[k][name]
	if name != "" && (len(owners) == 0 || owners[len(owners)-1] != change) {
		h.owners[k][name] = append(owners, change)
	}
}

// Named returns those of among that output points at. Lines that report a
// failure count before neutral ones, and those that report success never.
func (h *Hints) Named(output string, among []int) []int {
	var failing, neutral []string
	for line := range strings.Lines(output) {
		switch {
		case ReportsFailure(line):
			failing = append(failing, line)
		case !successLine.MatchString(line):
			neutral = append(neutral, line)
		}
	}
	if named := h.narrowest(failing, among); len(named) > 0 {
		return named
	}
	return h.narrowest(neutral, among)
}

// narrowest returns the smallest set that one kind of name picks out.
func (h *Hints) narrowest(lines []string, among []int) []int {
	mentioned := h.mentions(lines)
	var best []int
	for k, names := range h.owners {
		if kind(k) >= stem && len(best) > 0 {
			break
		}
		var owners []int
		for name := range mentioned {
			owners = append(owners, names[name]...)
		}
		if named, _ := partition(among, owners); len(named) > 0 && (best == nil || len(named) < len(best)) {
			best = named
		}
	}
	return best
}

// maxDepth bounds the work on a word, which is quadratic in its components.
const maxDepth = 16

// mentions returns every run of path components in the lines' words, so that
// example.com/shop/cart mentions the folder cart, and f12 does not mention f1.
func (h *Hints) mentions(lines []string) map[string]bool {
	words, found := map[string]bool{}, map[string]bool{}
	for _, line := range lines {
		for word := range strings.FieldsFuncSeq(line, endsWord) {
			words[strings.TrimRight(word, ".")] = true
		}
	}
	for word := range words {
		parts := strings.Split(word, "/")
		parts = parts[max(0, len(parts)-maxDepth):]
		for from := range parts {
			for to := from + 1; to <= len(parts); to++ {
				found[strings.Join(parts[from:to], "/")] = true
			}
		}
	}
	for _, file := range h.spaced {
		if slices.ContainsFunc(lines, func(line string) bool { return containsWhole(line, file) }) {
			found[file] = true
		}
	}
	return found
}

func containsWhole(line, name string) bool {
	before, after, ok := strings.Cut(line, name)
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	return ok && strings.TrimRightFunc(before, inWord) == before && strings.TrimLeftFunc(after, inWord) == after
}

func endsWord(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./", r)
}

var (
	successPrefix = regexp.MustCompile(`^\s*(ok\b|PASS|--- (PASS|SKIP)|=== (RUN|PAUSE|CONT|NAME)|\?\s|[✓✔√✅])`)
	successLine   = regexp.MustCompile(successPrefix.String() + `|\bPASSED\b|(?i:\b(ok|passed)\s*$)`)
	failureLine   = regexp.MustCompile(`(?i:\b(fail(s|ed|ure|ing)?|error|panic|fatal|not ok)\b)|Error\b|[✗✘✕×❌]|\.\w+:\d+(:\d+)?: `)
	testFunction  = regexp.MustCompile(`\b(?:func|def|fn|void)\s+([Tt]est\w+)`)
)

// ReportsFailure tells whether a line of a gate's output looks like bad news.
func ReportsFailure(line string) bool {
	return !successPrefix.MatchString(line) && failureLine.MatchString(line)
}

// TestNames returns the test functions that a source file defines.
func TestNames(source []byte) []string {
	var names []string
	for _, match := range testFunction.FindAllSubmatch(source, -1) {
		names = append(names, string(match[1]))
	}
	return names
}
