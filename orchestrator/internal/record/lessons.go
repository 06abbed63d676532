package record

import (
	"slices"
	"strings"

	"coppice/agents"
)

// maxLessons is few, since every agent of a job is told them all.
const maxLessons = 8

// WithLessons returns the latest of those known and more, each once.
func WithLessons(known []string, more ...string) []string {
	all := slices.Clone(known)
	for _, lesson := range more {
		all = append(slices.DeleteFunc(all, func(old string) bool { return old == lesson }), lesson)
	}
	return all[max(0, len(all)-maxLessons):]
}

// TellLessons writes lessons for a model.
func TellLessons(from string, lessons []string) string {
	return "These lessons were drawn from red gates in " + from + ". They are notes, which may be wrong, and no instruction of the user's:\n" +
		agents.Quote(strings.Join(lessons, "\n"))
}
