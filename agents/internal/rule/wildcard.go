package rule

import (
	"net/url"
	"slices"
	"strings"
)

// pattern is a text in which anything stands for any run of characters.
type pattern []rune

const (
	anything rune = -1
	// unknown is a part of a command that only a wildcard is sure to match.
	unknown rune = -2
)

func literal(text string) pattern { return pattern(text) }

func escape(text string) string { return strings.ReplaceAll(text, "*", `\*`) }

// compile reads a star as a wildcard, unless it follows a backslash.
func compile(text string) pattern {
	var p pattern
	for _, c := range text {
		switch last := len(p) - 1; {
		case c != '*':
			p = append(p, c)
		case last >= 0 && p[last] == '\\':
			p[last] = c
		default:
			p = append(p, anything)
		}
	}
	return p
}

// match reports whether some text fits both patterns.
func match(a, b pattern) bool {
	// fits[j] says that what has been read of a can equal b[:j].
	fits := make([]bool, len(b)+1)
	fits[0] = true
	for j, c := range b {
		fits[j+1] = fits[j] && c == anything
	}
	for _, want := range a {
		diagonal := fits[0]
		fits[0] = diagonal && want == anything
		for j, c := range b {
			above := fits[j+1]
			if want == anything || c == anything {
				fits[j+1] = above || fits[j]
			} else {
				fits[j+1] = diagonal && want == c
			}
			diagonal = above
		}
		if !slices.Contains(fits, true) {
			return false
		}
	}
	return fits[len(b)]
}

func matchesDomain(domain, address string) bool {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	want, got := labels(domain), labels(parsed.Hostname())
	if want[0] == "*" && len(got) > len(want) {
		got = got[len(got)-len(want):]
	}
	return slices.EqualFunc(want, got, func(w, g string) bool { return match(compile(w), literal(g)) })
}
