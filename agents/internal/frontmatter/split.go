package frontmatter

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"coppice/internal/lazy"
)

// field is a key and the lines up to the next one. The first line is what follows the colon.
type field struct {
	key   string // "" if it is not known
	line  int
	lines []string
	prose bool
	// runsOn is set once prose has gone on in an unindented line.
	runsOn bool
}

func (f field) raw() string { return strings.TrimSpace(strings.Join(f.lines, "\n")) }

func (f field) source() string { return "key: " + strings.Join(f.lines, "\n") + "\n" }

// plain reports whether the value starts on the key's line with no YAML syntax.
func (f field) plain() bool {
	return f.lines[0] != "" && !strings.ContainsAny(f.lines[0][:1], `"'|>[{#&`)
}

var (
	keyLine = lazy.Regexp(`^([\s\p{Zs}]*)["']?([A-Za-z_][\w.-]*)["']?[\s\p{Zs}]*:[\s\p{Zs}]*(.*)$`)
	// dialogue matches the labels of the examples that descriptions hold.
	dialogue   = lazy.Regexp(`(?i)^(user|assistant|context|examples?|commentary)$`)
	separators = strings.NewReplacer("-", "", "_", "")
)

func fold(word string) string { return separators.Replace(strings.ToLower(word)) }

func indentation(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func isFiller(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

// split returns the known fields of a header whose first line has the given number.
func split(header []string, first int, keys Keys) []field {
	margin := ""
	if i := slices.IndexFunc(header, func(line string) bool { return !isFiller(line) }); i >= 0 {
		margin = indentation(header[i])
	}
	fields := []field{{lines: []string{""}}}
	for i, line := range header {
		line = strings.TrimPrefix(line, margin)
		current := &fields[len(fields)-1]
		if next, ok := keys.start(line, *current); ok {
			next.line = first + i
			fields = append(fields, next)
			continue
		}
		current.lines = append(current.lines, line)
		current.runsOn = current.runsOn || current.prose && !isFiller(line) && indentation(line) == ""
	}
	return dropUnknown(fields, header, first)
}

// start returns the field that line begins, unless the line belongs to the current one.
func (k Keys) start(line string, current field) (field, bool) {
	match := keyLine().FindStringSubmatch(line)
	if match == nil {
		return field{}, false
	}
	indented, word := match[1] != "", match[2]
	next := field{lines: []string{strings.TrimSpace(match[3])}}
	for _, key := range slices.Concat(k.Prose, k.Other) {
		if fold(key) == fold(word) {
			next.key, next.prose = key, slices.Contains(k.Prose, key)
		}
	}
	switch {
	case indented: // by mistake, if what is above can hold no mapping
		return next, next.key == word && current.plain() && !current.runsOn
	case current.prose && dialogue().MatchString(word):
		return next, next.key == word
	case current.runsOn: // where "Name:" or "Model:" begins a sentence
		return next, next.key != "" && word[0] >= 'a'
	}
	return next, true
}

// dropUnknown removes unknown fields, but gives back to prose what only looked like one.
func dropUnknown(fields []field, header []string, first int) []field {
	var known []field
	afterProse := false
	for _, f := range fields {
		switch {
		case f.key != "":
			known, afterProse = append(known, f), f.prose
		case afterProse && yaml.Unmarshal([]byte(f.source()), new(yaml.Node)) != nil:
			last := &known[len(known)-1]
			last.lines, last.runsOn = append(last.lines, header[f.line-first:][:len(f.lines)]...), true
		default:
			afterProse = false
		}
	}
	return known
}
