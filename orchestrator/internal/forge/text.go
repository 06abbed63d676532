package forge

import (
	"cmp"
	"strings"
)

// Limits in bytes. GitLab takes titles of 255 characters. GitHub takes bodies
// of 65,536, and glab gets the body as one argument.
const (
	maxTitle = 255
	maxBody  = 65_000
)

// fitted returns pr with text that both tools accept without a prompt.
func (pr PullRequest) fitted() PullRequest {
	title := cmp.Or(strings.Join(strings.Fields(clean(pr.Title)), " "), pr.Head)
	pr.Title = cut(title, maxTitle, "…")
	pr.Body = cut(cmp.Or(strings.TrimSpace(clean(pr.Body)), pr.Title), maxBody, "\n\n… (cut to fit)")
	return pr
}

func clean(text string) string {
	return strings.ToValidUTF8(strings.NewReplacer("\x00", "", "\r", "").Replace(text), "\uFFFD")
}

func cut(text string, limit int, mark string) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(mark)], "") + mark
}
