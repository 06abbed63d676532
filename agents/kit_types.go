package agents

import (
	"fmt"
	"slices"
	"strings"

	"coppice/agents/internal/catalog"
	"coppice/agents/internal/definition"
	"coppice/internal/suggest"
)

// loadTypes lets a user's type take the place of a built-in one of its name.
func (k *Kit) loadTypes(places catalog.Sources) {
	k.types = BuiltinTypes()
	definitions, problems := definition.Load(places)
	k.warnOf(problems)
	for _, d := range definitions {
		if i := slices.IndexFunc(k.types, func(t Type) bool { return t.Name == d.Name }); i >= 0 {
			k.types[i] = k.userType(d, k.types[i].ReadOnly)
		} else {
			k.types = append(k.types, k.userType(d, false))
		}
	}
}

func (k *Kit) userType(d definition.Definition, readOnly bool) Type {
	role := "writer"
	if readOnly {
		role = "reader"
	}
	t := Type{
		Name: d.Name, Description: d.Description, Tools: d.Tools, Source: d.Source, Model: d.Model, ReadOnly: readOnly,
		Prompt: strings.TrimSpace(d.Prompt) + "\n\n" + prompt(role, "common"), Background: d.Background, own: d,
	}
	if t.Tools == nil {
		t.Tools = []string{allTools}
	}
	if t.Model != "" && CheckModel(t.Model) != nil {
		k.warnings = append(k.warnings, fmt.Sprintf("%s: the model %q is unknown, so the agent gets its parent's", k.short(d.Source), t.Model))
		t.Model = ""
	}
	return t
}

// Types returns the built-in types, then the user's.
func (k *Kit) Types() []Type { return slices.Clone(k.types) }

// FindType returns the type of a name. Its error lists the closest ones.
func (k *Kit) FindType(name string) (Type, error) {
	if i := slices.IndexFunc(k.types, func(t Type) bool { return t.Name == name }); i >= 0 {
		return k.types[i], nil
	}
	names := make([]string, len(k.types))
	for i, t := range k.types {
		names[i] = t.Name
	}
	if near := suggest.Nearest(name, names); near != "" {
		return Type{}, fmt.Errorf("unknown agent type %q; did you mean %s?", name, near)
	}
	if near := catalog.Search(k.typeEntries(), name); near != "" {
		return Type{}, fmt.Errorf("unknown agent type %q; the closest are:\n%s", name, near)
	}
	return Type{}, fmt.Errorf("unknown agent type %q; use one of: %.500s", name, strings.Join(names, ", "))
}

// DescribeTypes lists the types for a model, in a few kB however many there are.
func (k *Kit) DescribeTypes() string {
	text, complete := catalog.Listing(k.typeEntries())
	if !complete {
		text += "\nTo search all types, give some keywords in place of a type's name. Nothing starts, and the best matches come back."
	}
	return text
}

func (k *Kit) typeEntries() []catalog.Entry {
	entries := make([]catalog.Entry, len(k.types))
	for i, t := range k.types {
		entries[i] = catalog.Entry{Name: t.Name, Description: t.Description}
	}
	return entries
}
