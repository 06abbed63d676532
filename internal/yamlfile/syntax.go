package yamlfile

import (
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"
)

var (
	parserMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	tabIndent     = regexp.MustCompile(`^[ -]*\t`)
	// needsQuotes matches a line whose value starts with YAML's punctuation or holds ": ".
	needsQuotes = regexp.MustCompile("^[ -]*\\w+: +([*&@`%]|\\{\\{|\\[ |\\[.*\\*|[\"'].*[\"'] *[^ #]|[^\"'{[].*:( |$))")
)

// explainSyntax records the parser's error, with its usual causes in plain words.
func (f *File) explainSyntax(text string, err error) {
	if strings.HasSuffix(f.name, ".json") {
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
			f.Errorf(lineAt(text, int(syntax.Offset)-1), "%w", syntax)
			return
		}
	}
	parts := parserMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // the parser leaves out line 1
	cause := parts[2]
	if anchor := unknownAnchor.FindStringSubmatch(cause); anchor != nil {
		line = lineAt(text, strings.Index(text, "*"+anchor[1]))
	}
	line = max(line, 1)

	// The parser names the line where the enclosing value began, or the one before it.
	lines := strings.Split(text, "\n")
	for at := line; at <= min(line+2, len(lines)); at++ {
		switch source := strings.TrimSuffix(lines[at-1], "\r"); {
		case tabIndent.MatchString(source):
			f.Errorf(at, "the line is indented with a tab; YAML allows only spaces")
			return
		case needsQuotes.MatchString(source):
			f.Errorf(at, "%s; put the whole value in quotes", cause)
			return
		}
	}
	f.Errorf(line, "%s", cause)
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:max(offset, 0)], "\n") }
