package frontmatter

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"coppice/internal/lazy"
)

// node returns the field's value, or nil if it is not valid YAML.
func (f field) node() *yaml.Node {
	var document yaml.Node
	if yaml.Unmarshal([]byte(f.source()), &document) != nil || len(document.Content[0].Content) != 2 {
		return nil
	}
	return document.Content[0].Content[1]
}

var (
	comment     = lazy.Regexp(`(?m)(^|[ \t])#.*$`)
	blockMarker = lazy.Regexp(`^[|>][+-]?\n`)
	listMarker  = lazy.Regexp(`(?m)^\s*-\s`)
	alias       = lazy.Regexp(`^\*\w+$`)
)

const quotes = `"'“”‘’` + "`"

// Text returns a prose field. Unquoted, it keeps its colons and "#" signs.
func (d *Document) Text(key string) string {
	f, ok := d.fields[key]
	if !ok {
		return ""
	}
	if n := f.node(); n != nil && n.Kind == yaml.ScalarNode && (n.Style != 0 || n.Tag == "!!null") {
		return strings.TrimSpace(scalar(n))
	}
	var lines []string
	for i, line := range f.lines {
		if i == 0 || f.runsOn || !strings.HasPrefix(line, "#") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	text := strings.TrimSpace(blockMarker().ReplaceAllString(strings.Join(lines, "\n"), ""))
	if len(text) > 1 && (text[0] == '"' || text[0] == '\'') && text[len(text)-1] == text[0] {
		return strings.TrimSpace(text[1 : len(text)-1])
	}
	return text
}

func scalar(n *yaml.Node) string {
	if n.Tag == "!!null" {
		return ""
	}
	return n.Value
}

// Word returns a field that holds one short value.
func (d *Document) Word(key string) string {
	f, ok := d.fields[key]
	if !ok {
		return ""
	}
	word := comment().ReplaceAllString(f.raw(), "")
	if n := f.node(); n != nil {
		if n.Kind != yaml.ScalarNode {
			d.Reject(key, "want one value, not a list or a mapping")
			return ""
		}
		word = scalar(n)
	}
	if word = strings.Trim(strings.TrimSpace(word), quotes); strings.Contains(word, "\n") {
		d.Reject(key, "want one value, not several lines")
		return ""
	}
	return word
}

// OneOf returns the choice that the field spells, whatever its case, "-" and "_".
func (d *Document) OneOf(key string, choices ...string) string {
	word := d.Word(key)
	if i := slices.IndexFunc(choices, func(choice string) bool { return fold(choice) == fold(word) }); i >= 0 {
		return choices[i]
	}
	if word != "" {
		d.Reject(key, fmt.Sprintf("%.40q is not one of %s", word, strings.Join(choices, ", ")))
	}
	return ""
}

// Bool returns a field that is true, yes, on or 1, or one of their opposites.
func (d *Document) Bool(key string) bool {
	switch word := d.Word(key); strings.ToLower(word) {
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0", "":
	default:
		d.Reject(key, fmt.Sprintf("want true or false, not %.40q", word))
	}
	return false
}

// Count returns a field that holds a whole number above zero.
func (d *Document) Count(key string) int {
	word := d.Word(key)
	n, err := strconv.Atoi(word)
	if word != "" && (err != nil || n < 1) {
		d.Reject(key, fmt.Sprintf("want a whole number above 0, not %.40q", word))
		return 0
	}
	return n
}

// List returns the items of a YAML list, or of text cut at commas, semicolons and spaces outside
// parentheses and braces. It is nil only if the field is absent.
func (d *Document) List(key string) []string {
	return d.items(key, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
}

// Patterns is like List for globs, which may hold spaces.
func (d *Document) Patterns(key string) []string {
	return d.items(key, func(r rune) bool { return r == ',' || r == '\n' })
}

func (d *Document) items(key string, separates func(rune) bool) []string {
	f, ok := d.fields[key]
	if !ok {
		return nil
	}
	text, ok := f.listText()
	if !ok {
		d.Reject(key, "want a list, or names with commas between them")
	}
	items, balanced := cut(text, separates)
	if !balanced {
		d.Reject(key, "a parenthesis or brace is not closed")
	}
	return items
}

// listText joins a list's items again, since YAML cuts [Agent(a, b)] in the wrong place.
func (f field) listText() (string, bool) {
	n := f.node()
	if n != nil && n.Kind == yaml.ScalarNode {
		return scalar(n), true
	}
	if n != nil && n.Kind == yaml.MappingNode && !f.plain() {
		return "", false
	}
	if n != nil && !slices.ContainsFunc(n.Content, func(item *yaml.Node) bool { return item.Kind != yaml.ScalarNode }) {
		items := make([]string, len(n.Content))
		for i, item := range n.Content {
			items[i] = scalar(item)
		}
		return strings.Join(items, ", "), true
	}
	text := strings.TrimSpace(listMarker().ReplaceAllString(comment().ReplaceAllString(f.raw(), ""), "\n"))
	if inner, ok := strings.CutPrefix(text, "["); ok {
		return strings.CutSuffix(inner, "]")
	}
	return text, !alias().MatchString(text)
}

func cut(text string, separates func(rune) bool) (items []string, balanced bool) {
	items = []string{}
	depth, start := 0, 0
	for i, r := range text + "," {
		switch {
		case r == '(' || r == '{':
			depth++
		case r == ')' || r == '}':
			depth = max(depth-1, 0)
		case depth == 0 && separates(r):
			item := strings.Trim(strings.TrimSpace(text[start:i]), quotes)
			start = i + len(string(r))
			if last := len(items) - 1; last >= 0 && strings.HasPrefix(item, "(") {
				items[last] += item // Bash (git *)
			} else if item != "" {
				items = append(items, item)
			}
		}
	}
	return items, depth == 0
}
