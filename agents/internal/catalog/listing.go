package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// Entry is a type or a skill as a model sees it.
type Entry struct{ Name, Description string }

const (
	listingBytes = 6000
	maxResults   = 15
	// Descriptions are cut to the greatest width in this range at which all fit.
	widest, narrowest = 1280, 80
)

func (e Entry) line(width int) string {
	// Generated descriptions spell their line breaks as \n.
	text := strings.Join(strings.Fields(strings.ReplaceAll(e.Description, `\n`, " ")), " ")
	return "- " + e.Name + ": " + ansi.Truncate(ansi.Strip(text), width, "…") + "\n"
}

// describe returns the lines of as many leading entries as fit in limit bytes.
func describe(entries []Entry, width, limit int) (text string, count int) {
	for _, e := range entries {
		line := e.line(width)
		if len(text)+len(line) > limit {
			break
		}
		text, count = text+line, count+1
	}
	return text, count
}

// Listing describes entries in at most 6 kB. If they do not all fit, the first have short
// descriptions, the next only names and the rest are counted, and complete is false.
func Listing(entries []Entry) (text string, complete bool) {
	for width := widest; width >= narrowest; width /= 2 {
		if text, count := describe(entries, width, listingBytes); count == len(entries) {
			return strings.TrimSpace(text), true
		}
	}
	const countBytes = 32
	text, count := describe(entries, narrowest, listingBytes/2)
	separator := "Also: "
	for _, e := range entries[count:] {
		if len(text)+len(separator)+len(e.Name) > listingBytes-countBytes {
			return fmt.Sprintf("%s, and %d more", text, len(entries)-count), false
		}
		text, separator, count = text+separator+e.Name, ", ", count+1
	}
	return text, false
}

// Search lists the entries that best match the words of query, or returns "".
func Search(entries []Entry, query string) string {
	type match struct {
		Entry
		score float64
	}
	matches := make([]match, len(entries))
	for i, e := range entries {
		matches[i].Entry = e
	}
	for _, keyword := range words(query) {
		weights, total := make([]float64, len(entries)), 0.0
		for i, e := range entries {
			weights[i] = e.weigh(keyword)
			total += min(weights[i], 1)
		}
		for i, weight := range weights {
			matches[i].score += weight / (total + 1) // a rare word says more than a common one
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(b.score, a.score) })
	var best []Entry
	for _, m := range matches[:min(len(matches), maxResults)] {
		if m.score > 0 {
			best = append(best, m.Entry)
		}
	}
	text, _ := Listing(best)
	return text
}

func (e Entry) weigh(keyword string) float64 {
	matches := func(word string) bool {
		return word == keyword || len(keyword) > 3 && strings.HasPrefix(word, keyword)
	}
	switch {
	case slices.ContainsFunc(words(e.Name), matches):
		return 3
	case slices.ContainsFunc(words(e.Description), matches):
		return 1
	}
	return 0
}

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '+' && r != '#'
	})
}
