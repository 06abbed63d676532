package files

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"slices"
)

const (
	maxGrepLineBytes = 500
	// maxSpanningHits bounds the matches in one file that a multiline search holds in memory.
	maxSpanningHits = 100_000
)

// The output modes of Grep.
const (
	modeFiles   = "files_with_matches"
	modeContent = "content"
	modeCount   = "count"
)

// matcher searches the content of one file at a time.
type matcher struct {
	pattern                       *regexp.Regexp
	mode                          string
	before, after                 int
	numbers, onlyMatch, multiline bool
}

func newMatcher(in grepInput) (matcher, error) {
	around := cmp.Or(in.Around, in.Context)
	m := matcher{
		mode:   cmp.Or(in.OutputMode, modeFiles),
		before: max(0, valueOr(in.Before, around)), after: max(0, valueOr(in.After, around)),
		numbers: valueOr(in.Numbers, true), onlyMatch: in.OnlyMatch, multiline: in.Multiline,
	}
	if !slices.Contains([]string{modeFiles, modeContent, modeCount}, m.mode) {
		return m, fmt.Errorf("output_mode must be %s, %s or %s", modeFiles, modeContent, modeCount)
	}
	flags := "m"
	if in.IgnoreCase {
		flags += "i"
	}
	if in.Multiline {
		flags += "s"
	}
	var err error
	if m.pattern, err = regexp.Compile("(?" + flags + ")" + in.Pattern); err != nil {
		return m, fmt.Errorf("%w; escape literal brackets, and note that RE2 has no lookaround or backreferences", err)
	}
	return m, nil
}

// hit is a match, and the first and last line that it touches, counted from 0.
type hit struct {
	first, last int
	text        []byte
}

// search returns the lines of output for a file. It may stop once it has limit.
func (m matcher) search(name string, content []byte, limit int) []string {
	content = bytes.TrimPrefix(content, []byte(byteOrderMark))
	if bytes.Contains(content, []byte("\r\n")) {
		content = bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	}
	if prefix, _ := m.pattern.LiteralPrefix(); !bytes.Contains(content, []byte(prefix)) {
		return nil
	}
	var hits []hit
	count := 0
	for h := range m.hits(content) {
		count++
		switch {
		case m.mode == modeFiles:
			return []string{name}
		case m.mode == modeContent && (len(hits) <= limit || m.multiline):
			hits = append(hits, h)
		}
	}
	switch {
	case count == 0:
		return nil
	case m.mode == modeCount:
		return []string{fmt.Sprintf("%s:%d", name, count)}
	case m.onlyMatch:
		return m.showMatches(name, hits)
	}
	return m.showLines(name, content, hits, limit)
}

func (m matcher) hits(content []byte) iter.Seq[hit] {
	if m.multiline {
		return m.hitsAcrossLines(content)
	}
	return func(yield func(hit) bool) {
		number := 0
		for line := range bytes.Lines(content) {
			line = bytes.TrimSuffix(line, []byte("\n"))
			if m.pattern.Match(line) && !yield(hit{number, number, line}) {
				return
			}
			number++
		}
	}
}

func (m matcher) hitsAcrossLines(content []byte) iter.Seq[hit] {
	return func(yield func(hit) bool) {
		number, counted := 0, 0
		for _, span := range m.pattern.FindAllIndex(content, maxSpanningHits) {
			number += bytes.Count(content[counted:span[0]], []byte("\n"))
			counted = span[0]
			text := bytes.TrimSuffix(content[span[0]:span[1]], []byte("\n"))
			if !yield(hit{number, number + bytes.Count(text, []byte("\n")), text}) {
				return
			}
		}
	}
}

func (m matcher) showMatches(name string, hits []hit) []string {
	var out []string
	for _, h := range hits {
		if m.multiline {
			for i, line := range bytes.Split(h.text, []byte("\n")) {
				out = append(out, m.format(name, ":", h.first+i, line))
			}
			continue
		}
		for _, match := range m.pattern.FindAll(h.text, -1) {
			if len(match) > 0 {
				out = append(out, m.format(name, ":", h.first, match))
			}
		}
	}
	return out
}

// showLines prints as grep does: ":" marks a match, "-" its context and "--" a gap.
func (m matcher) showLines(name string, content []byte, hits []hit, limit int) []string {
	var out []string
	number, lastShown, lastMatched := -1, -1, -1
	for line := range bytes.Lines(content) {
		number++
		for len(hits) > 0 && hits[0].last < number {
			hits = hits[1:]
		}
		mark := "-"
		switch {
		case len(out) >= limit:
			return out
		case len(hits) > 0 && hits[0].first <= number:
			mark, lastMatched = ":", number
		case len(hits) > 0 && hits[0].first-number <= m.before:
		case lastMatched >= 0 && number-lastMatched <= m.after:
		default:
			continue
		}
		if lastShown >= 0 && number > lastShown+1 && max(m.before, m.after) > 0 {
			out = append(out, "--")
		}
		out = append(out, m.format(name, mark, number, bytes.TrimSuffix(line, []byte("\n"))))
		lastShown = number
	}
	return out
}

func (m matcher) format(name, mark string, index int, line []byte) string {
	if m.numbers {
		name = fmt.Sprintf("%s%s%d", name, mark, index+1)
	}
	return name + mark + cutLine(line, maxGrepLineBytes)
}
