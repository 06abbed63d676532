// Package frontmatter reads Markdown files with a YAML header as people write
// them, which is often not valid YAML. The header is cut into fields at the keys
// that the caller knows, and each field is read by itself.
package frontmatter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"coppice/internal/lazy"
)

// Keys are the fields that a kind of file has. Case, "-" and "_" may differ in the file.
type Keys struct {
	// Prose fields hold free text, which may run over several lines unquoted.
	Prose []string
	Other []string
}

// Document is a parsed file. Its accessors return zero for an absent field, and
// record what is wrong with a present one for Err.
type Document struct {
	Body      string
	HasHeader bool

	name     string
	fields   map[string]field
	mistakes []error
}

// colour matches the codes that a file has when it was saved from a terminal's output.
var colour = lazy.Regexp(`\x1b\[[0-9;]*[mK]`)

// Parse reads text with "\n" line ends. The name is for errors.
func Parse(name, text string, keys Keys) *Document {
	text = colour().ReplaceAllString(text, "")
	d := &Document{name: name, Body: strings.TrimSpace(text), fields: map[string]field{}}
	lines := strings.Split(text, "\n")
	start := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	if start < 0 || !isFence(strings.TrimSpace(lines[start])) {
		return d
	}
	d.HasHeader = true
	rest := lines[start+1:]
	margin := indentation(lines[start])
	end := slices.IndexFunc(rest, func(line string) bool { return isFence(strings.TrimPrefix(line, margin)) })
	if end < 0 {
		d.errorAt(start+1, errors.New(`the frontmatter that starts here has no closing "---" line`))
		return d
	}
	d.Body = strings.TrimSpace(strings.Join(rest[end+1:], "\n"))
	for _, f := range split(rest[:end], start+2, keys) {
		if earlier, ok := d.fields[f.key]; ok && earlier.raw() != f.raw() {
			d.errorAt(f.line, fmt.Errorf("%s is already set on line %d", f.key, earlier.line))
		}
		d.fields[f.key] = f
	}
	return d
}

func isFence(line string) bool {
	return strings.HasPrefix(line, "---") && strings.TrimSpace(strings.TrimLeft(line, "-")) == ""
}

// Has reports whether the header has the field, even with no value.
func (d *Document) Has(key string) bool {
	_, ok := d.fields[key]
	return ok
}

// Reject records a mistake on the field's line, or on the first if the field is absent.
func (d *Document) Reject(key, cause string) {
	d.errorAt(max(d.fields[key].line, 1), fmt.Errorf("%s: %s", key, cause))
}

func (d *Document) errorAt(line int, err error) {
	d.mistakes = append(d.mistakes, fmt.Errorf("%s:%d: %w", d.name, line, err))
}

// Err returns the first mistake as "file:line: cause", or nil. Later ones often follow from it.
func (d *Document) Err() error {
	if len(d.mistakes) == 0 {
		return nil
	}
	return d.mistakes[0]
}
