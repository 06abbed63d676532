package files

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"coppice/internal/lazy"
)

// typeGlobs has the types that are more than their own name as an extension.
var typeGlobs = map[string]string{
	"c": "*.{c,h}", "cpp": "*.{cpp,cc,cxx,hpp,hh,hxx,h}", "csharp": "*.cs", "css": "*.{css,scss}",
	"docker": "*Dockerfile*", "elixir": "*.{ex,exs}", "haskell": "*.{hs,lhs}", "html": "*.{html,htm}",
	"js": "*.{js,jsx,mjs,cjs,vue}", "javascript": "*.{js,jsx,mjs,cjs,vue}", "kotlin": "*.{kt,kts}",
	"make": "{Makefile,makefile,GNUmakefile,*.mk}", "md": "*.{md,mdx,markdown}", "markdown": "*.{md,mdx,markdown}",
	"perl": "*.{pl,pm}", "protobuf": "*.proto", "py": "*.{py,pyi}", "python": "*.{py,pyi}", "ruby": "*.{rb,gemspec}",
	"rust": "*.rs", "sh": "*.{sh,bash,zsh}", "ts": "*.{ts,tsx,mts,cts}", "typescript": "*.{ts,tsx,mts,cts}",
	"yaml": "*.{yaml,yml}",
}

// oneGlob ends at a space, or at a comma outside braces.
var oneGlob = lazy.Regexp(`(?:\{[^}]*\}|[^\s,])+`)

// filter picks the files that Grep searches.
type filter struct {
	typeGlob         string
	include, exclude []string
}

func newFilter(globs, fileType string) (filter, error) {
	var f filter
	if fileType != "" {
		f.typeGlob = cmp.Or(typeGlobs[fileType], "*."+fileType)
	}
	for _, glob := range oneGlob().FindAllString(globs, -1) {
		glob, negated := strings.CutPrefix(glob, "!")
		if !doublestar.ValidatePattern(glob) {
			return f, fmt.Errorf("glob %q is not a valid pattern; close its brackets and braces, or escape them", glob)
		}
		// As in .gitignore, a pattern with no inner slash matches at any depth.
		if glob = strings.TrimSuffix(glob, "/"); !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		glob = strings.TrimPrefix(glob, "./")
		if negated {
			f.exclude = append(f.exclude, glob, glob+"/**")
		} else {
			f.include = append(f.include, glob)
		}
	}
	return f, nil
}

// admits takes a file's path from the folder searched and from the workspace, since a glob may mean either.
func (f filter) admits(fromSearch, fromWorkspace string) bool {
	matches := func(glob string) bool {
		return matchName(glob, fromSearch) ||
			!strings.HasPrefix(glob, "**/") && doublestar.MatchUnvalidated(glob, fromWorkspace)
	}
	return (f.typeGlob == "" || doublestar.MatchUnvalidated(f.typeGlob, filepath.Base(fromSearch))) &&
		(len(f.include) == 0 || slices.ContainsFunc(f.include, matches)) && !slices.ContainsFunc(f.exclude, matches)
}
