// Package pathglob matches a repository's paths against the globs of the configuration.
package pathglob

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Match reports whether any glob matches a file, or a folder that holds it.
func Match(globs []string, file string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob = FromRoot(glob)
		return doublestar.MatchUnvalidated(glob, file) || doublestar.MatchUnvalidated(glob+"/**", file)
	})
}

// FromRoot spells a glob from the root. As in .gitignore, one with no slash but at its end matches at any depth.
func FromRoot(glob string) string {
	if !strings.Contains(strings.TrimSuffix(glob, "/"), "/") {
		glob = "**/" + glob
	}
	if glob = path.Clean("/" + glob); glob == "/" {
		return "**"
	}
	return glob[1:]
}

var escaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`)

// Literal returns the glob for one path from the root.
func Literal(file string) string { return "/" + escaper.Replace(file) }
