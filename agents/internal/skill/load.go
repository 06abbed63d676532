package skill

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

// Load returns one skill for each name, and a warning for each file that it could not use.
// Any skill beats a command, and the user's beats the checkout's.
func Load(s catalog.Sources) (skills []Skill, warnings []error) {
	taken := map[string]bool{}
	add := func(kind string, part func(plugin.Plugin) []string, nameOf func(catalog.File) string) {
		for _, folder := range slices.Concat(s.User(kind), s.Project(kind), s.InPlugins(part)) {
			files, problems := folder.Files()
			warnings = append(warnings, problems...)
			for _, file := range files {
				name := nameOf(file)
				if name != "" && file.Plugin != "" {
					name = file.Plugin + ":" + name
				}
				if name == "" || taken[name] {
					continue
				}
				if skill, err := load(file.Origin, name, s.Checkout); err != nil {
					warnings = append(warnings, err)
				} else {
					skills, taken[name] = append(skills, skill), true
				}
			}
		}
	}
	add("skills", func(p plugin.Plugin) []string { return p.Skills }, skillName)
	add("commands", func(p plugin.Plugin) []string { return p.Commands }, commandName)
	return skills, warnings
}

func skillName(file catalog.File) string {
	if !strings.EqualFold(file.Stem(), "SKILL") {
		return ""
	}
	return filepath.Base(filepath.Dir(file.Source))
}

func commandName(file catalog.File) string {
	if strings.EqualFold(file.Stem(), "README") {
		return ""
	}
	return strings.Join(slices.Concat(file.Subfolders, []string{file.Stem()}), ":")
}

func load(origin catalog.Origin, name, checkout string) (Skill, error) {
	text, err := frontmatter.ReadText(os.OpenFile, origin.Source)
	if err != nil {
		return Skill{}, err
	}
	doc := frontmatter.Parse(origin.Source, text, keys)
	// Any text is a valid command, so a repository could otherwise show a model any of the user's files.
	if origin.Repository && !doc.Has("description") && leaves(checkout, origin.Source) {
		return Skill{}, fmt.Errorf("%s: links out of the project to a file with no description in its frontmatter", origin.Source)
	}
	return parse(origin, name, doc)
}

// leaves reports whether path leads anywhere but to a Markdown file in the checkout.
func leaves(checkout, path string) bool {
	checkout, err := filepath.EvalSymlinks(checkout)
	if err != nil {
		return true
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return true
	}
	rel, err := filepath.Rel(checkout, path)
	return err != nil || !filepath.IsLocal(rel) || !strings.EqualFold(filepath.Ext(rel), ".md")
}
