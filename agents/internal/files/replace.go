package files

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

type replacement struct {
	Old string `json:"old_string"`
	New string `json:"new_string"`
	All bool   `json:"replace_all,omitempty"`
}

// apply changes no byte of text outside the matches. A model cannot see line
// ends, so "\n" in Old matches either kind, unless Old spells out a "\r".
func (r replacement) apply(text string, exists bool) (string, error) {
	switch {
	case r.Old == r.New:
		return "", errors.New("old_string and new_string are the same")
	case r.Old == "" && text == "":
		return r.New, nil
	case !exists:
		return "", errors.New("the file does not exist; check the path, or create it with Write")
	case r.Old == "":
		return "", errors.New("old_string is empty; give the text to replace")
	case strings.Contains(r.Old, "\r"):
		if _, err := r.find(text); err != nil {
			return "", err
		}
		return strings.ReplaceAll(text, r.Old, r.New), nil
	}
	view := newLFView(text)
	starts, err := r.find(view.text)
	if err != nil {
		return "", err
	}
	var result strings.Builder
	done := 0
	for _, start := range starts {
		from, to := view.original(start), view.original(start+len(r.Old))
		result.WriteString(text[done:from])
		result.WriteString(withLineEnds(r.New, text[from:to], view.lineEndNear(start)))
		done = to
	}
	return result.String() + text[done:], nil
}

// find returns where each match to replace starts.
func (r replacement) find(text string) ([]int, error) {
	first, last := strings.Index(text, r.Old), strings.LastIndex(text, r.Old)
	switch {
	case first < 0:
		return nil, fmt.Errorf("old_string was not found%s", noMatchHint(text, r.Old))
	case first != last && !r.All:
		lineOf := func(at int) int { return 1 + strings.Count(text[:at], "\n") }
		return nil, fmt.Errorf("old_string has several matches, the first on line %d and the last on line %d; "+
			"add surrounding lines to pick one, or set replace_all", lineOf(first), lineOf(last))
	}
	var starts []int
	for at := first; at <= last; at += len(r.Old) {
		at += strings.Index(text[at:], r.Old)
		starts = append(starts, at)
	}
	return starts, nil
}

func noMatchHint(text, old string) string {
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	switch {
	case strings.Contains(squeeze(text), squeeze(old)):
		return ", though it is there with other whitespace; copy the tabs and spaces exactly"
	case strings.Contains(old, "\uFFFD"):
		return "; \uFFFD stands for bytes that are not UTF-8, so match only the text beside it"
	}
	return "; Read that part again and copy it exactly, without the line numbers"
}

// lfView is a text with each CRLF made LF.
type lfView struct {
	text string
	// crlf holds the positions in text of the LFs that lost a CR.
	crlf []int
	// lfs holds the positions of all LFs, if any lost a CR.
	lfs []int
}

func newLFView(original string) lfView {
	view := lfView{text: strings.ReplaceAll(original, "\r\n", "\n")}
	if len(view.text) == len(original) {
		return view
	}
	for i := range len(original) {
		if original[i] != '\n' {
			continue
		}
		if i > 0 && original[i-1] == '\r' {
			view.crlf = append(view.crlf, i-1-len(view.crlf))
		}
		view.lfs = append(view.lfs, i-len(view.crlf))
	}
	return view
}

// original maps a position back, never to the middle of a CRLF.
func (v lfView) original(at int) int {
	removed, _ := slices.BinarySearch(v.crlf, at)
	return at + removed
}

// lineEndNear returns the end of the line that holds a position, or else of the last line that has one.
func (v lfView) lineEndNear(at int) string {
	if len(v.lfs) == 0 {
		return "\n"
	}
	line, _ := slices.BinarySearch(v.lfs, at)
	if _, isCRLF := slices.BinarySearch(v.crlf, v.lfs[min(line, len(v.lfs)-1)]); isCRLF {
		return "\r\n"
	}
	return "\n"
}

// withLineEnds gives each line of text the end that the same line had in
// replaced, else that of the line in its place, else the usual one.
func withLineEnds(text, replaced, usual string) string {
	var byPlace []string
	byContent := map[string][]string{}
	for line := range strings.Lines(replaced) {
		if body, end := splitLineEnd(line); end != "" {
			byPlace = append(byPlace, end)
			byContent[body] = append(byContent[body], end)
		}
	}
	var result strings.Builder
	for i, line := range strings.SplitAfter(text, "\n") {
		body, end := splitLineEnd(line)
		switch {
		case end != "\n":
		case len(byContent[body]) > 0:
			end, byContent[body] = byContent[body][0], byContent[body][1:]
		case i < len(byPlace):
			end = byPlace[i]
		default:
			end = usual
		}
		result.WriteString(body + end)
	}
	return result.String()
}

func splitLineEnd(line string) (body, end string) {
	for _, end := range []string{"\r\n", "\n"} {
		if body, ok := strings.CutSuffix(line, end); ok {
			return body, end
		}
	}
	return line, ""
}
