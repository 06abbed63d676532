package agents

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"coppice/agents/internal/catalog"
	"coppice/agents/internal/definition"
	"coppice/agents/internal/mcpclient"
	"coppice/agents/internal/rule"
	"coppice/internal/suggest"
)

// loadTypes lets a user's type take the place of a built-in one of its name.
func (k *Kit) loadTypes(places catalog.Sources) {
	k.types = builtinTypes()
	definitions, problems := definition.Load(places)
	k.warnOf(problems)
	for _, d := range definitions {
		if i := slices.IndexFunc(k.types, func(t Type) bool { return t.Name == d.Name }); i >= 0 {
			k.types[i] = k.userType(d, k.types[i].ReadOnly)
		} else {
			k.types = append(k.types, k.userType(d, false))
		}
	}
	for _, t := range k.types {
		if k.Runners().Known[t.Runner].Unconfined() {
			k.unconfined = append(k.unconfined, t.Name)
		}
	}
}

func (k *Kit) userType(d definition.Definition, readOnly bool) Type {
	role := "writer"
	if readOnly {
		role = "reader"
	}
	t := Type{
		Name: d.Name, Description: d.Description, Tools: d.Tools, Source: d.Source, InRepository: d.Repository, Model: d.Model, ReadOnly: readOnly,
		Prompt: strings.TrimSpace(d.Prompt) + "\n\n" + prompt(role, "common"), Background: d.Background, Paths: d.Paths, own: d,
	}
	if t.Tools == nil {
		t.Tools = []string{allTools}
	}
	// Claude Code is held to all that the built-in loop is, and other programs are not.
	if d.Runner != "" && (d.Runner == BuiltinRunner || d.Runner == "claude" ||
		k.admits(d.Repository, fmt.Sprintf("%s: run %q on the runner %q", k.short(d.Source), d.Name, d.Runner))) {
		t.Runner = d.Runner
	}
	if t.Model != "" && cmp.Or(t.Runner, BuiltinRunner) == BuiltinRunner && k.Models().CheckModel(t.Model) != nil {
		k.warnings = append(k.warnings, fmt.Sprintf("%s: the model %q is unknown, so the agent gets its parent's", k.short(d.Source), t.Model))
		t.Model = ""
	}
	source := k.short(d.Source)
	t.hooks = k.hooksIn(d.Hooks, d.Origin, true)
	t.servers = k.serversIn(d.MCPServers, mcpclient.Source{Name: source, PluginRoot: d.PluginDir}, d.Repository)
	if d.Memory == "user" && !k.admits(d.Repository, fmt.Sprintf("%s: share the notes of %q with your other repositories", source, d.Name)) {
		t.own.Memory = "project"
	}
	for _, problem := range k.problemsOf(d) {
		k.warnings = append(k.warnings, source+": "+problem)
	}
	return t
}

// problemsOf passes over other products' tools in a list, which many files name.
func (k *Kit) problemsOf(d definition.Definition) (problems []string) {
	problem := func(entry string) string {
		r, err := rule.Parse(rule.Deny, entry, "")
		if err != nil {
			return err.Error()
		}
		return k.problem(r, nil)
	}
	if len(d.Tools) > 0 && !slices.ContainsFunc(d.Tools, func(entry string) bool { return problem(entry) == "" }) {
		problems = append(problems, fmt.Sprintf("none of its tools exists here. %q: %s", d.Tools[0], problem(d.Tools[0])))
	}
	for _, entry := range d.DisallowedTools {
		if why := problem(entry); why != "" {
			problems = append(problems, fmt.Sprintf("%q in disallowedTools can match nothing: %s", entry, why))
		}
	}
	for _, name := range d.Skills {
		if _, err := k.findSkill(name); err != nil {
			problems = append(problems, fmt.Sprintf("there is no skill %q that it may preload", name))
		}
	}
	if d.Isolation == "remote" {
		problems = append(problems, "isolation: remote is taken as worktree")
	}
	return problems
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
	if near := catalog.Search(k.typeEntries(), name+" "+suggest.Nearest(name, names)); near != "" {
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
