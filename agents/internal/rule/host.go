package rule

import (
	"net/url"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
)

// NamesHost reports whether the rule matches a URL by its host's own name, with no wildcard.
func (r Rule) NamesHost(address string) bool {
	domain, ok := strings.CutPrefix(r.specifier, "domain:")
	return ok && !strings.Contains(domain, "*") && matchesDomain(domain, address)
}

// ForHost returns the rule that lets WebFetch reach the host of a URL and no other, or "".
func ForHost(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" {
		return ""
	}
	return "WebFetch(domain:" + escape(strings.Join(labels(parsed.Hostname()), ".")) + ")"
}

// labels splits a name as it would be looked up, so that no other spelling of it escapes a rule.
func labels(name string) []string {
	if strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		name, _ = idna.Lookup.ToASCII(name) // it does what it can with a wildcard
	}
	return strings.Split(strings.ToLower(strings.TrimSuffix(name, ".")), ".")
}
