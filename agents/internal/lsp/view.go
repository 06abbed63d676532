package lsp

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"coppice/agents/internal/realpath"
)

// view turns the protocol's positions, which count UTF-16 units from 0, into a model's, which count characters from 1.
type view struct {
	Files
	root  string
	lines map[string][]string
}

func (v *view) inWorktree(path string) bool {
	_, inside := realpath.Below(v.root, path)
	return inside
}

// line returns "" outside the worktree, where reading may need approval.
func (v *view) line(path string, number int) string {
	if _, read := v.lines[path]; !read && realpath.Within(realpath.Resolve(path), realpath.Resolve(v.root)) {
		text, _ := v.Read(path) // a place is worth giving without its line
		v.lines[path] = strings.Split(text, "\n")
	}
	if lines := v.lines[path]; number >= 0 && number < len(lines) {
		return lines[number]
	}
	return ""
}

// place returns path:line:character and that line, unless the file must not be shown.
func (v *view) place(path string, position gjson.Result) (place, line string, ok bool) {
	if v.Hides(path) {
		return "", "", false
	}
	number, character := int(position.Get("line").Int()), int(position.Get("character").Int())
	line = v.line(path, number)
	if units := utf16.Encode([]rune(line)); character >= 0 && character <= len(units) {
		character = len(utf16.Decode(units[:character]))
	}
	return fmt.Sprintf("%s:%d:%d", strings.TrimPrefix(path, v.root+"/"), number+1, character+1), strings.TrimSpace(line), true
}

type position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

func positionIn(text string, line, character int) (position, error) {
	lines := strings.Split(text, "\n")
	if line < 1 || line > len(lines) {
		return position{}, fmt.Errorf("line must be from 1 to %d", len(lines))
	}
	runes := []rune(strings.TrimSuffix(lines[line-1], "\r"))
	if character < 1 || character > len(runes)+1 {
		return position{}, fmt.Errorf("character must be from 1 to %d on that line, which is: %.200s", len(runes)+1, string(runes))
	}
	return position{line - 1, len(utf16.Encode(runes[:character-1]))}, nil
}
