package yamlfile

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
	"go.yaml.in/yaml/v3"

	"coppice/internal/suggest"
)

// Value is a part of a File. A method that finds it of the wrong kind records
// the mistake in the File and returns the zero value.
type Value struct {
	file *File
	node *yaml.Node // never an alias
	key  string
	line int
}

func (f *File) value(key string, n *yaml.Node) Value {
	v := Value{file: f, node: n, key: key, line: n.Line}
	if n.Kind == yaml.AliasNode {
		v.node = n.Alias
	}
	return v
}

// Line returns the line on which v starts.
func (v Value) Line() int { return v.line }

// Place returns "name:line", or the name of a Literal.
func (v Value) Place() string { return v.file.place(v.line) }

// Errorf records a mistake in v, under its key.
func (v Value) Errorf(format string, args ...any) {
	if v.key == "" {
		v.file.Errorf(v.line, format, args...)
		return
	}
	v.file.Errorf(v.line, "%s: %w", v.key, fmt.Errorf(format, args...))
}

// IsNull reports whether v was left empty or written as null.
func (v Value) IsNull() bool { return v.node.Tag == nullTag }

// IsList reports whether v is a list.
func (v Value) IsList() bool { return v.node.Kind == yaml.SequenceNode }

// IsMap reports whether v is a map.
func (v Value) IsMap() bool { return v.node.Kind == yaml.MappingNode }

// List returns the elements of a list. Any other value is a list of one, and null of none.
func (v Value) List() []Value {
	v.note(func(p *probe) { p.listed = true })
	if v.IsNull() {
		return nil
	}
	if !v.IsList() {
		return []Value{v}
	}
	elements := make([]Value, len(v.node.Content))
	for i, n := range v.node.Content {
		elements[i] = v.file.value(v.key, n)
	}
	return elements
}

// Text returns a scalar as it was spelled: 007, 1.10 and true are all text.
func (v Value) Text() string {
	text, _ := v.scalar("text")
	return text
}

// NonBlank is Text that holds more than white space.
func (v Value) NonBlank() string {
	text, ok := v.scalar("text")
	if ok && strings.TrimSpace(text) == "" {
		v.Errorf("the value is empty")
		return ""
	}
	return text
}

// OneOf returns the choice that v names, in any case.
func (v Value) OneOf(choices ...string) string {
	v.note(func(p *probe) { p.scalar = choiceSchema(choices) })
	text, ok := v.scalar("text")
	if !ok {
		return ""
	}
	i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, strings.TrimSpace(text)) })
	if i < 0 {
		v.Errorf("%s", unknown("value", text, choices))
		return ""
	}
	return choices[i]
}

// Int returns a decimal whole number from least to most.
func (v Value) Int(least, most int) int {
	v.note(func(p *probe) { p.scalar = intSchema(least, most) })
	n, ok := v.number()
	if ok && (n != math.Trunc(n) || n < float64(least) || n > float64(most)) {
		v.Errorf("want a whole number from %d to %d, not %s", least, most, v.node.Value)
		return 0
	}
	return int(n)
}

// Amount returns a number that is not negative.
func (v Value) Amount() float64 {
	v.note(func(p *probe) { p.scalar = amountSchema() })
	n, _ := v.number()
	if n < 0 {
		v.Errorf("want 0 or more, not %s", v.node.Value)
		return 0
	}
	return n
}

// Duration returns a positive duration. A bare number is refused, since some
// tools mean seconds by it and others minutes.
func (v Value) Duration() time.Duration {
	v.note(func(p *probe) { p.scalar = durationSchema() })
	text, ok := v.scalar("a duration")
	if !ok {
		return 0
	}
	d, err := str2duration.ParseDuration(strings.ReplaceAll(strings.TrimSpace(text), " ", ""))
	if err != nil || d <= 0 {
		v.Errorf("want a positive duration with a unit, such as 90s, 1h30m or 2d, not %.60q", text)
		return 0
	}
	return d
}

// JSON returns v and all that it holds as JSON text, with scalars of the types that YAML gives them.
func (v Value) JSON() string {
	v.note(func(p *probe) { p.free = true })
	var data any
	var text []byte
	err := v.node.Decode(&data)
	if err == nil {
		text, err = json.Marshal(data)
	}
	if err != nil {
		v.Errorf("cannot be read as JSON: %w", err)
	}
	return string(text)
}

func (v Value) number() (float64, bool) {
	text, ok := v.scalar("a number")
	if !ok {
		return 0, false
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		v.Errorf("want a number, not %.60q", text)
		return 0, false
	}
	return n, true
}

func (v Value) scalar(want string) (string, bool) {
	v.note(anyScalar)
	switch {
	case v.node.Kind != yaml.ScalarNode:
		v.note(refuse)
		hint := ""
		if v.node.Style&yaml.FlowStyle != 0 && want == "text" {
			hint = "; if the brackets are part of it, put it in quotes"
		}
		v.Errorf("want %s, not %s%s", want, v.describe(), hint)
	case strings.ContainsRune(v.node.Value, 0):
		v.Errorf("the value holds a NUL character")
	default:
		return v.node.Value, true
	}
	return "", false
}

func (v Value) describe() string {
	switch {
	case v.IsList():
		return "a list"
	case v.IsMap():
		return "a map"
	default:
		return fmt.Sprintf("%.60q", v.node.Value)
	}
}

func unknown(what, word string, known []string) string {
	if nearest := suggest.Nearest(word, known); nearest != "" {
		return fmt.Sprintf("unknown %s %.60q; did you mean %q?", what, word, nearest)
	}
	return fmt.Sprintf("unknown %s %.60q; known: %s", what, word, strings.Join(known, ", "))
}
