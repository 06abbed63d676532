package yamlfile

import (
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	parserMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	tabIndent     = regexp.MustCompile(`^[ -]*\t`)
	noBreakSpace  = regexp.MustCompile(`^[ -]*(\w+:)?\x{A0}`)
	// oddValue matches a key and a value, unless the value is an alias or goes on in the next line.
	oddValue = regexp.MustCompile(`^[ -]*\w+: +(\*\W|\[.*\]|\{.*\}|".*"|'.*'|[^*\[{"' ])`)
)

// explainSyntax records the parser's error, with its usual causes in plain words.
func (f *File) explainSyntax(text string, err error) {
	if strings.HasPrefix(text, "```") {
		f.Errorf(1, "remove the Markdown code fence around the text")
		return
	}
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
		f.Errorf(lineAt(text, strings.Index(text, "*"+anchor[1])), "%s; if it is a glob, put it in quotes", cause)
		return
	}
	line = max(line, 1)

	// The parser's line is often a little before or after the cause.
	lines := strings.Split(text, "\n")
	before := max(line-1, 1)
	for before > 1 && strings.TrimSpace(lines[min(before, len(lines))-1]) == "" {
		before--
	}
	for at := before; at <= min(line+2, len(lines)); at++ {
		switch source := strings.TrimSuffix(lines[at-1], "\r"); {
		case tabIndent.MatchString(source):
			f.Errorf(at, "the line is indented with a tab; YAML allows only spaces")
			return
		case noBreakSpace.MatchString(source):
			f.Errorf(at, "the line has a no-break space (U+00A0) where YAML needs a plain one")
			return
		case oddValue.MatchString(source) && yaml.Unmarshal([]byte(source), new(yaml.Node)) != nil:
			f.Errorf(at, "%s; put the whole value in quotes", cause)
			return
		}
	}
	f.Errorf(line, "%s", cause)
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:max(offset, 0)], "\n") }
