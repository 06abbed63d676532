package rule

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"coppice/agents/internal/realpath"
)

// Path is a rule about files, tied to the folders that it starts at.
type Path struct {
	Rule
	folders []string
	glob    string
}

// Anchor ties a rule to a home folder and to the roots of a project.
func (r Rule) Anchor(home string, roots ...string) Path {
	text := strings.TrimSuffix(r.specifier, "/")
	switch {
	case r.Bare():
		text, roots = "**", []string{"/"}
	case strings.HasPrefix(r.specifier, "//"):
		roots = []string{"/"}
	case text == "~" || strings.HasPrefix(text, "~/"):
		text, roots = text[1:], []string{home}
	case strings.HasPrefix(text, "/") && r.Base != "":
		roots = []string{r.Base}
	case r.floats(text):
		text = "**/" + strings.TrimPrefix(text, "./")
	}
	fixed, glob := splitGlob(text)
	p := Path{Rule: r, glob: realpath.Fold(glob)}
	for _, root := range roots {
		if root == "" {
			continue
		}
		folder := filepath.Join(root, fixed)
		p.folders = append(p.folders, folder, filepath.Join(realpath.Resolve(root), fixed))
		// A link in the project must not stretch an allow rule to wherever it leads.
		if r.Decision != Allow || root == "/" {
			p.folders = append(p.folders, realpath.Resolve(folder))
		}
	}
	return p
}

// floats reports whether a relative pattern matches at any depth.
func (r Rule) floats(text string) bool {
	if r.Decision != Allow {
		text = strings.TrimSuffix(strings.TrimPrefix(text, "./"), "/**")
	}
	return text != "" && text != "." && text != ".." && !strings.Contains(text, "/")
}

// splitGlob parts the leading names that have no wildcard from the rest.
func splitGlob(text string) (fixed, glob string) {
	first := strings.IndexAny(text, `*?[{\`)
	if first < 0 {
		return text, "**"
	}
	cut := strings.LastIndex(text[:first], "/") + 1
	return text[:cut], text[cut:]
}

// Matches reports whether the rule matches a clean, absolute path or a folder above it.
func (p Path) Matches(file string) bool {
	for _, folder := range p.folders {
		name, ok := realpath.Below(folder, file)
		if ok && p.glob == "**" {
			return true
		}
		for name = realpath.Fold(name); name != "" && name != "."; name = path.Dir(name) {
			if doublestar.MatchUnvalidated(p.glob, name) {
				return true
			}
		}
	}
	return false
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`)

// ForPath returns the rule that matches one file or folder.
func ForPath(tool, root, file string) string {
	if name, ok := realpath.Below(root, file); ok {
		return tool + "(./" + globEscaper.Replace(name) + ")"
	}
	return tool + "(/" + globEscaper.Replace(file) + ")"
}
