package definition

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"coppice/agents/internal/catalog"
	"coppice/agents/internal/frontmatter"
	"coppice/agents/internal/plugin"
)

// Load returns one type for each name, and a warning for each file that it could not use.
// The order is that of precedence: the checkout's .coppice/agents and .claude/agents, the
// user's, then plugins'. Within a folder the shallowest file wins, then the first by name.
func Load(s catalog.Sources) (types []Definition, warnings []error) {
	winners := map[string]Definition{}
	inPlugins := s.InPlugins(func(p plugin.Plugin) []string { return p.Agents })
	for _, folder := range slices.Concat(s.Project("agents"), s.User("agents"), inPlugins) {
		found, problems := loadFolder(folder)
		warnings = append(warnings, problems...)
		here := map[string]bool{}
		for _, d := range found {
			switch winner, taken := winners[d.Name]; {
			case !taken:
				types, winners[d.Name], here[d.Name] = append(types, d), d, true
			case here[d.Name]: // overriding another folder's type is done on purpose
				warnings = append(warnings, fmt.Errorf("%s: left out, since %s is also named %q", d.Source, winner.Source, d.Name))
			}
		}
	}
	return types, warnings
}

func loadFolder(folder catalog.Folder) (types []Definition, warnings []error) {
	files, warnings := folder.Files()
	for _, file := range files {
		text, err := frontmatter.ReadText(os.OpenFile, file.Source)
		if err != nil {
			warnings = append(warnings, err)
			continue
		}
		doc := frontmatter.Parse(file.Source, text, keys)
		if !doc.HasHeader {
			if !isDocumentation(file) {
				warnings = append(warnings, fmt.Errorf(`%s:1: no frontmatter; start with name and description between "---" lines`, file.Source))
			}
			continue
		}
		if d, err := parse(file, doc); err != nil {
			warnings = append(warnings, err)
		} else {
			types = append(types, d)
		}
	}
	return types, warnings
}

// isDocumentation recognizes the README.md, LICENSE.md and docs/ of a cloned collection.
func isDocumentation(file catalog.File) bool {
	stem, _, _ := strings.Cut(filepath.Base(file.Source), ".")
	return stem == strings.ToUpper(stem) || strings.EqualFold(stem, "readme") || slices.Contains(file.Subfolders, "docs")
}
