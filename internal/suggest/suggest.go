// Package suggest finds the word that somebody probably meant.
package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestWord bounds the quadratic cost of comparing. Nobody types more.
const longestWord = 256

// Nearest returns the known word closest to word, or "" if none is near. A word
// is near when few edits apart, or when one starts or ends with the other. Case
// is ignored, and of equally close words the first wins.
func Nearest(word string, known []string) string {
	if word == "" || len(word) > longestWord {
		return ""
	}
	word = strings.ToLower(word)
	nearest, least := "", longestWord
	for _, candidate := range known {
		if len(candidate) > longestWord {
			continue
		}
		lower := strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(word, lower)
		near := distance <= min(len(word)-1, max(2, len(word)/3)) || abbreviates(word, lower) || abbreviates(lower, word)
		if near && distance < least {
			nearest, least = candidate, distance
		}
	}
	return nearest
}

func abbreviates(short, long string) bool {
	return len(short) >= 3 && (strings.HasPrefix(long, short) || strings.HasSuffix(long, short))
}
