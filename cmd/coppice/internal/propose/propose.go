// Package propose guesses a configuration for `coppice init`.
package propose

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"coppice/configs"
)

// Proposal is a configuration guessed from a repository's files.
type Proposal struct {
	// Gate and Setup are "" when nothing suggests one.
	Gate       string               `json:"gate"`
	Setup      string               `json:"setup"`
	Regenerate []configs.Regenerate `json:"regenerate"`
	// Evidence names the files that the guess rests on.
	Evidence []string `json:"evidence"`
}

// For looks at the files at the top of root, and runs nothing. The commands
// of several toolchains are joined; a Makefile's test target replaces their gates.
func For(root string) Proposal {
	dir := project(root)
	p := Proposal{Regenerate: []configs.Regenerate{}, Evidence: []string{}}
	for _, detect := range []func() Proposal{dir.golang, dir.node, dir.python, dir.rust, dir.java} {
		found := detect()
		p.Gate, p.Setup = both(p.Gate, found.Gate), both(p.Setup, found.Setup)
		p.Regenerate = append(p.Regenerate, found.Regenerate...)
		p.Evidence = append(p.Evidence, found.Evidence...)
	}
	if found := dir.makefile(); found.Gate != "" {
		p.Gate, p.Evidence = found.Gate, slices.Concat(found.Evidence, p.Evidence)
	}
	return p
}

func both(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + " && " + second
}

// YAML returns the proposal as a commented configuration file.
func (p Proposal) YAML() string {
	var out strings.Builder
	out.WriteString("# `coppice config` lists every key and its value.\n")
	if len(p.Evidence) > 0 {
		fmt.Fprintf(&out, "# Proposed from: %s.\n", strings.Join(p.Evidence, ", "))
	}
	out.WriteString("\n# Every change must pass this command before it lands.\n")
	if p.Gate == "" {
		out.WriteString("# No tests were found. Until you set it, changes land untested.\n# gate: make test\n")
	} else {
		fmt.Fprintf(&out, "gate: %s", scalar(p.Gate))
	}
	if p.Setup != "" {
		fmt.Fprintf(&out, "\n# Runs in each new worktree, and again when a manifest or lockfile changes.\nsetup: %s", scalar(p.Setup))
	}
	if len(p.Regenerate) > 0 {
		out.WriteString("\n# When changes conflict in these files, the command rebuilds them.\nregenerate:\n")
	}
	for _, rule := range p.Regenerate {
		fmt.Fprintf(&out, "  - paths: [%s]\n    run: %s", strings.Join(rule.Paths, ", "), scalar(rule.Run))
	}
	return out.String()
}

// scalar returns text as a line of YAML, quoted only if it has to be.
func scalar(text string) []byte {
	line, _ := yaml.Marshal(text) // a string always encodes
	return line
}
