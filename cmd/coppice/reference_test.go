package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/rogpeppe/go-internal/diff"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"coppice/configs"
	"coppice/internal/yamlfile"
)

//go:generate go test -run ^TestReference$ . -reference.write

var writeReference = flag.Bool("reference.write", false, "rewrite the generated parts of the manual")

func TestReference(t *testing.T) {
	generated := regexp.MustCompile(`(?s)^(.*<!-- Generated [^\n]*-->\n).*(<!-- End of what is generated\. -->.*)$`)
	for page, text := range map[string]string{"commands.md": commandReference(), "configuration.md": keyReference(t)} {
		path := "../../docs/" + page
		old, err := os.ReadFile(path)
		check(t, err)
		around := generated.FindSubmatch(old)
		if around == nil {
			t.Fatalf("docs/%s lacks the comments around its generated part", page)
		}
		fresh := fmt.Appendf(nil, "%s\n%s\n\n%s", around[1], strings.TrimSpace(text), around[2])
		if *writeReference {
			check(t, os.WriteFile(path, fresh, 0o644))
		} else if changes := diff.Diff("committed", old, "generated", fresh); changes != nil {
			t.Errorf("docs/%s is stale; run `go generate ./cmd/coppice`\n%s", page, changes)
		}
	}
}

func commandReference() string {
	a := &app{}
	root := a.root()

	var page strings.Builder
	page.WriteString("Every command takes these flags:\n\n" + flagList(root.PersistentFlags(), nil) + "\n")
	for _, group := range append(slices.Clone(root.Groups()), &cobra.Group{Title: "Others"}) {
		var section strings.Builder
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				describeCommand(&section, cmd, a.settings)
			}
		}
		if section.Len() > 0 {
			fmt.Fprintf(&page, "## %s\n\n%s", strings.TrimSuffix(group.Title, ":"), &section)
		}
	}
	return page.String()
}

func describeCommand(page *strings.Builder, cmd *cobra.Command, settings *pflag.FlagSet) {
	if !cmd.IsAvailableCommand() {
		return
	}
	name := strings.TrimPrefix(cmd.CommandPath(), "coppice ")
	if name == "completion" { // its commands' help is cobra's own, and long
		var shells []string
		for _, shell := range cmd.Commands() {
			shells = append(shells, shell.Name())
		}
		fmt.Fprintf(page, "### completion\n\n`coppice completion %s`: %s.\n\n", strings.Join(shells, "|"), cmd.Short)
		return
	}
	if !strings.Contains(name, " ") {
		fmt.Fprintf(page, "### %s\n\n", name)
	}
	fmt.Fprintf(page, "`%s`: %s.\n", strings.TrimSuffix(cmd.UseLine(), " [flags]"), markdown(cmd.Short))
	if cmd.Long != "" {
		fmt.Fprintln(page, markdown(strings.TrimSpace(cmd.Long)))
	}
	own := cmd.NonInheritedFlags()
	list := flagList(own, nil)
	if own.Lookup("gate") == settings.Lookup("gate") {
		list = flagList(own, settings) + "- The flags of the [configuration](configuration.md#keys)\n"
	}
	if list != "" {
		page.WriteString("\n" + list)
	}
	page.WriteString("\n")
	for _, child := range cmd.Commands() {
		describeCommand(page, child, settings)
	}
}

func flagList(flags, except *pflag.FlagSet) (list string) {
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden || except != nil && except.Lookup(f.Name) == f {
			return
		}
		value, usage := pflag.UnquoteUsage(f)
		names := strings.TrimSpace("--" + f.Name + " " + value)
		if f.Shorthand != "" {
			names = "-" + f.Shorthand + ", " + names
		}
		if usage = markdown(usage); !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
			usage += " (default `" + f.DefValue + "`)"
		}
		list += fmt.Sprintf("- `%s`: %s\n", names, usage)
	})
	return list
}

func keyReference(t *testing.T) string {
	schemas := maps.Collect(yamlfile.Properties(parseSchema(t, configSchema()).Schema()))
	_, defaults, err := configs.Load(configs.Sources{})
	check(t, err)
	table := "| Key | Values | Default | Meaning |\n|---|---|---|---|\n"
	for _, key := range defaults {
		s := schemas[key.Key]
		initial := []string{key.Value}
		_ = json.Unmarshal([]byte(key.Value), &initial) // only a list is JSON
		meaning := strings.ReplaceAll(markdown(s.Description), "\n\n", "<br>")
		table += fmt.Sprintf("| `%s` | %s | %s | %s |\n", key.Key, values(s), codes(initial), meaning)
	}
	return table
}

// values says in a few words what a schema allows.
func values(s *jsonschema.Schema) string {
	var choices []string
	for _, choice := range s.Enum {
		if text, ok := choice.(string); ok {
			choices = append(choices, text)
		}
	}
	switch {
	case s.AnyOf != nil:
		return values(s.AnyOf[len(s.AnyOf)-1])
	case s.Items != nil:
		return "list"
	case s.AdditionalProperties != nil:
		return "map, by name"
	case slices.Contains(choices, "true"):
		return codes([]string{"true", "false"})
	case s.Maximum != nil:
		return humanize.Commaf(*s.Minimum) + " to " + humanize.Commaf(*s.Maximum)
	case s.Minimum != nil:
		return "number"
	case s.Pattern != "":
		return "duration"
	}
	return cmp.Or(codes(choices), "text")
}

func codes(words []string) string {
	if text := strings.Join(words, "`, `"); text != "" {
		return "`" + text + "`"
	}
	return ""
}
