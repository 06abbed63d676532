package configs

import (
	"regexp"
	"slices"
	"strings"

	"coppice/internal/proc"
	"coppice/internal/yamlfile"
)

// Runner is another vendor's program that can drive agents. What is zero is left as an earlier entry of its name has it.
type Runner struct {
	Name string `json:"name"`
	// Kind is claude, codex, gemini, opencode, acp or command.
	Kind    string   `json:"kind,omitempty"`
	Command []string `json:"command,omitempty"`
	// Env holds NAME=value.
	Env []string `json:"env,omitempty"`
	// Files holds gitignore patterns for what the program writes for itself.
	Files   []string `json:"files,omitempty"`
	Model   string   `json:"model,omitempty"`
	Silence Duration `json:"silence,omitempty"`
}

func runner(name string, v yamlfile.Value) Runner {
	if checkName(name, v); name == "builtin" {
		v.Errorf("builtin is the name of Coppice's own loop")
	}
	fields := given(v, nil, "kind", "command", "env", "files", "model", "silence")
	return Runner{
		Name:    name,
		Kind:    field(fields, "kind", oneOf("claude", "codex", "gemini", "opencode", "acp", "command")),
		Command: field(fields, "command", arguments),
		Env:     field(fields, "env", variables),
		Files:   field(fields, "files", listOf(yamlfile.Value.NonBlank)),
		Model:   field(fields, "model", text),
		Silence: field(fields, "silence", duration),
	}
}

var (
	placeholders = []string{"{{prompt}}", "{{prompt_file}}", "{{model}}", "{{conversation}}", "{{mcp}}"}
	placeholder  = regexp.MustCompile(`\{\{\s*\w+\s*\}\}`)
	wholeValue   = regexp.MustCompile(`^(--?[\w.-]+=)?\{\{\w+\}\}$`)
)

// arguments keeps what a model wrote out of any argument that a shell might read as a script.
func arguments(v yamlfile.Value) (args []string) {
	if !v.IsList() && strings.ContainsAny(text(v), " \t\n") {
		v.Errorf(`want a list, such as [aider, --message, "{{prompt}}"], since no shell splits it`)
		return nil
	}
	for i, element := range v.List() {
		if element.IsMap() {
			element.Errorf(`put a placeholder in quotes, as in "{{prompt}}"`)
			continue
		}
		arg := element.Text()
		for _, found := range placeholder.FindAllString(arg, -1) {
			switch {
			case !slices.Contains(placeholders, found):
				element.Errorf("unknown placeholder %s; known: %s", found, strings.Join(placeholders, ", "))
			case i == 0:
				element.Errorf("the program cannot be a placeholder")
			case (found == "{{prompt}}" || found == "{{model}}") && !wholeValue.MatchString(arg):
				element.Errorf("%s must be a whole argument, or follow --option=; a script can take it as \"$1\"", found)
			}
		}
		args = append(args, arg)
	}
	if len(args) == 0 || args[0] == "" || strings.Contains(args[0], "/") && !strings.HasPrefix(args[0], "/") && !strings.HasPrefix(args[0], "~/") {
		v.Errorf("want a program's name, or a path that starts with / or ~/: a relative one would run what an agent wrote")
	}
	return args
}

// variables never quotes a value, which may be a key.
func variables(v yamlfile.Value) (env []string) {
	for name, value := range v.Named() {
		entry := name + "=" + value.Text()
		switch {
		case !variableName.MatchString(strings.ToUpper(name)):
			value.Errorf("want the name of a variable")
		case len(proc.ProviderKeys([]string{entry})) > 0:
			value.Errorf("runs store this setting, so it cannot hold a key; export %s instead", name)
		}
		env = append(env, entry)
	}
	return env
}
