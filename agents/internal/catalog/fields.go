package catalog

import (
	"strings"

	"coppice/agents/internal/rule"
	"coppice/internal/lazy"
)

// CurrentTools replaces old tool names, in place, in entries such as "Task" or "Task(a, b)".
func CurrentTools(entries []string) []string {
	for i, entry := range entries {
		name, _, _ := strings.Cut(entry, "(")
		entries[i] = rule.CurrentName(name) + entry[len(name):]
	}
	return entries
}

var (
	family      = lazy.Regexp(`sonnet|opus|haiku|fable`)
	contextSize = lazy.Regexp(`(?i)\[\d+[mk]\]$`)
)

// Model returns an alias or an id for what a file calls a model, or "" to inherit one.
// A display name, such as "Claude Sonnet 4.5", stands for its family.
func Model(name string) string {
	name = contextSize().ReplaceAllString(name, "")
	lower := strings.ToLower(name)
	if lower == "inherit" || lower == "default" {
		return ""
	}
	isID := strings.ContainsAny(name, "-/:") && !strings.Contains(name, " ")
	if alias := family().FindString(lower); alias != "" && !isID {
		return alias
	}
	return name
}
