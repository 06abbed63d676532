// Package yamlfile reads the YAML and JSON that people write. Values keep their
// spelling and their line, and mistakes are collected, so that one attempt
// reports several.
package yamlfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxMistakes is how many mistakes one error reports.
const maxMistakes = 10

// File is a parsed document and the mistakes found in it so far.
type File struct {
	name     string
	root     *yaml.Node
	mistakes []mistake
	probe    *probe // set while Schema tries a reader
}

type mistake struct {
	line int
	err  error
}

// Read returns all of r, or an error as soon as r exceeds limit bytes.
func Read(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil {
		return nil, err
	}
	if len(data) > limit {
		return nil, tooLarge(limit)
	}
	return data, nil
}

func tooLarge(limit int) error {
	return fmt.Errorf("the file is larger than the limit of %s", humanize.IBytes(uint64(limit)))
}

// Parse reads one YAML or JSON document of at most limit bytes, in UTF-8 or,
// after a byte-order mark, UTF-16. An empty document has a null root.
func Parse(name string, data []byte, limit int) (*File, error) {
	if len(data) > limit {
		return nil, fmt.Errorf("%s: %w", name, tooLarge(limit))
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f := &File{name: name, root: &yaml.Node{Kind: yaml.ScalarNode, Tag: nullTag, Line: 1}}
	switch {
	case !f.checkText(string(text)):
	case bytes.HasPrefix(text, []byte("//")), bytes.HasPrefix(text, []byte("/*")): // YAML would take all that follows for one text
		f.Errorf(1, `JSON has no comments; remove this one, or start it with "#" as YAML does`)
	case json.Valid(text): // the YAML parser refuses some of JSON's escapes and tabs
		f.parseJSON(text)
	default:
		f.parseYAML(string(text), limit)
	}
	if err := f.Err(); err != nil {
		return nil, err
	}
	return f, nil
}

// Literal returns a document that holds just text, so that a flag or a variable
// is read by the same rules as a file.
func Literal(name, text string) *File {
	return &File{name: name, root: &yaml.Node{Kind: yaml.ScalarNode, Tag: textTag, Value: text}}
}

// checkText gives a line to the bytes that the YAML parser refuses without one.
func (f *File) checkText(text string) bool {
	line := 1
	for i, r := range text {
		switch {
		case r == '\n':
			line++
		case r == 0, r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)):
			f.Errorf(line, "byte 0x%02X is not UTF-8 text; save the file as UTF-8", text[i])
			return false
		case r < ' ' && r != '\t' && r != '\r':
			f.Errorf(line, "control character %U is not allowed", r)
			return false
		}
	}
	return true
}

// Root returns the document's top value.
func (f *File) Root() Value { return f.value("", f.root) }

// Errorf records a mistake on a line, or in the whole file if line is 0.
func (f *File) Errorf(line int, format string, args ...any) {
	if f.Full() || f.probe != nil {
		return
	}
	err := fmt.Errorf("%s: %w", f.place(line), fmt.Errorf(format, args...))
	// Aliases and repeated tasks show one mistake many times.
	if !slices.ContainsFunc(f.mistakes, func(m mistake) bool { return m.err.Error() == err.Error() }) {
		f.mistakes = append(f.mistakes, mistake{line, err})
	}
}

// Full reports whether further mistakes would be dropped.
func (f *File) Full() bool { return len(f.mistakes) == maxMistakes }

// Err returns the recorded mistakes by line, each as "name:line: cause", or nil.
func (f *File) Err() error {
	slices.SortStableFunc(f.mistakes, func(a, b mistake) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for _, m := range f.mistakes {
		errs = append(errs, m.err)
	}
	if f.Full() {
		errs = append(errs, fmt.Errorf("%s: stopped after %d mistakes", f.name, maxMistakes))
	}
	return errors.Join(errs...)
}

func (f *File) place(line int) string {
	if line == 0 {
		return f.name
	}
	return fmt.Sprintf("%s:%d", f.name, line)
}
