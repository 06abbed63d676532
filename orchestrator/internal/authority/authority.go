// Package authority works out what agents may do in a repository, from the
// user's files and from what a person has trusted and approved.
package authority

import (
	"path/filepath"
	"slices"
	"strings"

	"coppice/agents"
	"coppice/configs"
	"coppice/internal/proc"
)

// Place is a repository as one user has it.
type Place struct {
	// Root is the user's checkout, never an agent's worktree. It is "" in a bare repository.
	Root      string
	CommonDir string
	Env       []string
	// Config, if set, is another branch's configuration file, which serves in place of the checkout's.
	Config []byte
	// Tools are those that rules may name, beside the built-in ones.
	Tools []agents.Tool
}

// Sources returns the place's configuration files and variables.
func (p Place) Sources() configs.Sources {
	return configs.Sources{Root: p.Root, Text: p.Config, Env: p.Env}
}

// Standing says what a repository's files ask for, and whether that is granted.
type Standing struct {
	Grants []string
	// New holds the grants that were never shown. Any of them suspends all.
	New []string
}

// Trusted reports whether the repository's files apply in full.
func (s Standing) Trusted() bool { return len(s.New) == 0 }

func standingOf(grants []string, ledger Ledger) Standing {
	return Standing{Grants: grants, New: slices.DeleteFunc(slices.Clone(grants), func(grant string) bool {
		return slices.Contains(ledger.Trusted, grant)
	})}
}

// Standing compares the repository's files with what was trusted. A file that
// cannot be read grants nothing; loading it reports why.
func (p Place) Standing() (Standing, error) {
	ledger, err := p.readLedger()
	if err != nil {
		return Standing{}, err
	}
	grants, err := configs.Grants(p.Sources())
	if p.Config != nil { // the checkout's other files say nothing about it, and Kit judges them
		return standingOf(grants, ledger), err
	}
	config, _, _ := configs.Load(p.Sources()) // the user may have named a plugin in the checkout
	if kit, err := agents.LoadKit(agents.KitSources{Root: p.Root, Env: p.Env, Plugins: p.Expand(config.Plugins)}); err == nil {
		grants = append(grants, kit.Grants()...)
	}
	return standingOf(grants, ledger), err
}

// Kit loads the rules, types and extensions in force under a configuration.
func (p Place) Kit(config configs.Config) (*agents.Kit, error) {
	ledger, err := p.readLedger()
	if err != nil {
		return nil, err
	}
	sources := agents.KitSources{Root: p.Root, Env: p.Env, Plugins: p.Expand(config.Plugins), Tools: p.Tools, Models: Models(config), Runners: p.Runners(config)}
	sources.Search, sources.MaxLanguageServers = agents.SearchEngine{Name: config.Search.Engine, URL: config.Search.URL}, config.LSP.MaxServers
	if dir, err := p.stateDir(); err == nil {
		sources.MemoryDir = filepath.Join(dir, "memory")
	}
	add := func(decision string, rules []configs.Rule) {
		for _, rule := range rules {
			sources.Rules = append(sources.Rules, agents.Rule{Decision: decision, Text: rule.Text, Source: rule.Source})
		}
	}
	add("deny", config.Permissions.Deny)
	add("ask", config.Permissions.Ask)
	add("allow", config.Permissions.Allow)
	for _, rule := range ledger.Approved {
		sources.Approved = append(sources.Approved, agents.Rule{Decision: "allow", Text: rule, Source: p.LedgerPath()})
	}

	// The kit's own grants are judged as loaded, since its files may change between two readings.
	configGrants, err := configs.Grants(p.Sources())
	sources.Trusted = err == nil
	kit, err := agents.LoadKit(sources)
	if err != nil || standingOf(append(configGrants, kit.Grants()...), ledger).Trusted() {
		return kit, err
	}
	sources.Trusted = false
	return agents.LoadKit(sources)
}

// Expand resolves ~/ in paths from the configuration.
func (p Place) Expand(paths []string) []string {
	expanded := slices.Clone(paths)
	for i, path := range paths {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			expanded[i] = filepath.Join(proc.Getenv(p.Env, "HOME"), rest)
		}
	}
	return expanded
}

// Settings returns the configuration that the place's files and variables put in force.
func (p Place) Settings() (configs.Config, error) {
	standing, err := p.Standing()
	if err != nil {
		return configs.Config{}, err
	}
	sources := p.Sources()
	sources.Trusted = standing.Trusted()
	config, _, err := configs.Load(sources)
	return config, err
}
