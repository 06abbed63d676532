package chat

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

const (
	shownResultBytes  = 2000
	shownSubjectRunes = 120
)

// Text returns e for people to read, or "" if it is not worth showing.
func (e Entry) Text() string {
	body := strings.TrimRight(e.Body, "\n")
	switch e.Kind {
	case KindNote:
		return body
	case KindInput, KindNotice:
		return indent("> ", body)
	case KindSummary:
		return "The conversation was compacted to:\n" + indent("  ", body)
	case KindResult:
		if e.Failed {
			body = "error: " + body
		}
		return indent("  ", Clip(body, shownResultBytes)+e.Attached())
	case KindReply:
		lines := []string{strings.TrimSpace(e.Said())}
		for _, call := range e.Calls() {
			lines = append(lines, "→ "+call.Label(""))
		}
		return strings.TrimPrefix(strings.Join(lines, "\n"), "\n")
	default:
		return ""
	}
}

func indent(prefix, text string) string {
	return prefix + strings.ReplaceAll(text, "\n", "\n"+prefix)
}

// Label names a call and its subject on one line, such as "Edit a.go". Paths in folder are made relative.
func (b Block) Label(folder string) string {
	b = b.Direct()
	var in struct {
		FilePath                            string `json:"file_path"`
		Notebook                            string `json:"notebook_path"`
		Source                              string `json:"filePath"`
		Command, Pattern, Path, Description string
		URL, Query                          string
	}
	_ = json.Unmarshal(b.Input, &in) // a malformed call goes by its name alone
	subject := cmp.Or(in.FilePath, in.Notebook, in.Command, in.Pattern, in.Path, in.Description, in.URL, in.Query, in.Source)
	if folder != "" {
		subject = strings.ReplaceAll(subject, folder+"/", "")
	}
	return strings.TrimSpace(fmt.Sprintf("%s %.*s", b.Name, shownSubjectRunes, strings.Join(strings.Fields(subject), " ")))
}

// Clip returns text as valid UTF-8, without its middle if it has more than limit bytes.
func Clip(text string, limit int) string {
	if len(text) > limit {
		text = fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", text[:limit/2], len(text)-limit, text[len(text)-limit/2:])
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
