// Package skill loads skills and commands, and expands one into the text that a model is given.
// It reports what a file asks for; the caller decides what is granted.
package skill

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"coppice/agents/internal/catalog"
	"coppice/agents/internal/frontmatter"
	"coppice/internal/suggest"
)

// Skill is a SKILL.md or a command's file.
type Skill struct {
	catalog.Origin
	// Name is the skill's folder or the command's file, as "plugin:name" in a plugin.
	Name string
	// Description includes when_to_use and argument-hint.
	Description string
	// UserOnly skills (disable-model-invocation) are not for a model to list, call or preload.
	UserOnly bool
	// AllowedTools are allow rules while the skill is in use. They widen authority.
	AllowedTools []string
	// DisallowedTools are deny rules while the skill is in use.
	DisallowedTools []string
	// Fork asks that a child of type Agent ("" for the default) follow the skill, on Model.
	Fork         bool
	Agent, Model string
	// Hooks maps events to matchers, like the value of "hooks" in a settings file.
	Hooks json.RawMessage

	body      string
	arguments []string
}

var keys = frontmatter.Keys{
	Prose: []string{"description", "when_to_use", "argument-hint"},
	Other: []string{
		"name", "arguments", "disable-model-invocation", "user-invocable", "allowed-tools", "disallowed-tools", "model",
		"effort", "context", "agent", "background", "hooks", "paths", "shell", "metadata", "license", "compatibility",
	},
}

func parse(origin catalog.Origin, name string, doc *frontmatter.Document) (Skill, error) {
	s := Skill{
		Origin: origin, Name: name, Description: describe(doc),
		UserOnly:        doc.Bool("disable-model-invocation"),
		AllowedTools:    catalog.CurrentTools(doc.List("allowed-tools")),
		DisallowedTools: catalog.CurrentTools(doc.List("disallowed-tools")),
		Fork:            strings.EqualFold(doc.Word("context"), "fork"),
		Agent:           doc.Word("agent"),
		Model:           catalog.Model(doc.Word("model")),
		Hooks:           doc.JSON("hooks"),
		body:            doc.Body,
		arguments:       doc.List("arguments"),
	}
	return s, doc.Err()
}

func describe(doc *frontmatter.Document) string {
	paragraph, _, _ := strings.Cut(doc.Body, "\n\n")
	text := cmp.Or(doc.Text("description"), strings.TrimLeft(paragraph, "# "))
	text = fmt.Sprintf("%.1536s", strings.TrimSpace(text+" "+doc.Text("when_to_use")))
	if paths := doc.Patterns("paths"); len(paths) > 0 {
		text += " For files: " + strings.Join(paths, ", ")
	}
	if hint := doc.Text("argument-hint"); hint != "" {
		text += " Arguments: " + hint
	}
	return text
}

// Entries returns the skills that a model may call, for catalog.Listing and catalog.Search.
func Entries(skills []Skill) (entries []catalog.Entry) {
	for _, s := range skills {
		if !s.UserOnly {
			entries = append(entries, catalog.Entry{Name: s.Name, Description: s.Description})
		}
	}
	return entries
}

// Find returns the skill that a model asks for, or an error that tells it what there is.
// A leading "/" is ignored, and so is a missing prefix if only one skill fits.
func Find(skills []Skill, name string) (Skill, error) {
	name = strings.TrimPrefix(strings.TrimSpace(name), "/")
	found := slices.DeleteFunc(slices.Clone(skills), func(s Skill) bool { return !strings.HasSuffix(s.Name, ":"+name) })
	if i := slices.IndexFunc(skills, func(s Skill) bool { return s.Name == name }); i >= 0 {
		found = skills[i : i+1]
	}
	switch {
	case len(found) != 1:
		return Skill{}, unknown(Entries(skills), name)
	case found[0].UserOnly:
		return Skill{}, fmt.Errorf("skill %q is only for a person to invoke (disable-model-invocation)", name)
	}
	return found[0], nil
}

func unknown(entries []catalog.Entry, name string) error {
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name
	}
	if near := catalog.Search(entries, name+" "+suggest.Nearest(name, names)); near != "" {
		return fmt.Errorf("no skill is named %q; the closest are:\n%s", name, near)
	}
	return fmt.Errorf("no skill is named %q or mentions those words", name)
}
