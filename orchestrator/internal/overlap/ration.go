package overlap

import (
	"slices"

	"golang.org/x/time/rate"
)

// Snapshots that can show no clash between authors are rationed, so that their cost does not grow with the number of agents.
const rationPerSecond, rationAtOnce = 3, 8

// ration knows which paths have had more than one author.
type ration struct {
	limiter *rate.Limiter
	// authors holds the key of a path's only author, or "" if it has had several. One who has left may have landed.
	authors map[string]string
}

func newRation() ration {
	return ration{limiter: rate.NewLimiter(rationPerSecond, rationAtOnce), authors: map[string]string{}}
}

// note takes in the paths that a tree is known to have changed.
func (r ration) note(t *tree) {
	if t.delta != nil && t.noted != t.delta {
		t.noted, t.paths = t.delta, t.delta.Paths()
		r.claim(t.key, t.paths)
	}
	r.claim(t.key, t.written)
}

func (r ration) claim(key string, paths []string) {
	for _, path := range paths {
		if author, known := r.authors[path]; !known {
			r.authors[path] = key
		} else if author != key {
			r.authors[path] = ""
		}
	}
}

// allows reports whether a tree that is due may have its snapshot now.
func (r ration) allows(t *tree) bool {
	shared := func(path string) bool { return r.authors[path] != t.key }
	return t.written == nil || t.blind || slices.ContainsFunc(t.written, shared) || slices.ContainsFunc(t.paths, shared) || r.limiter.Allow()
}
