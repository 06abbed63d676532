package agents

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"coppice/agents/internal/catalog"
	"coppice/agents/internal/hook"
	"coppice/agents/internal/lsp"
	"coppice/agents/internal/mcpclient"
	"coppice/agents/internal/plugin"
	"coppice/agents/internal/rule"
	"coppice/agents/internal/settings"
	"coppice/internal/proc"
)

// KitSources says where a Kit comes from.
type KitSources struct {
	// Root is the user's checkout, never an agent's worktree. It may be empty.
	Root string
	Env  []string
	// Plugins are folders, beside those in .coppice/plugins.
	Plugins []string
	// MemoryDir holds the notes that agents keep for this repository.
	MemoryDir string
	// Rules add to those of the settings files. Approved ones are a person's answers, and outrank ask rules.
	Rules, Approved []Rule
	Models          Models
	Search          SearchEngine
	// MaxLanguageServers bounds those of all of a Runtime's agents. With zero, none starts.
	MaxLanguageServers int
	Runners            Runners
	// Trusted lets what Grants lists apply.
	Trusted bool
	// Tools are those that agents will be given beside the built-in ones. Only their names are used.
	Tools []Tool
}

// Kit is the user's rules, agent types, skills, hooks and MCP servers. It is safe for concurrent use.
type Kit struct {
	sources          KitSources
	grants, warnings []string

	rules                      rule.Set
	mode, modeSource, noBypass string
	// open folders may be read unasked.
	open    []string
	hooks   hook.Set
	noHooks bool
	types   []Type
	skills  []kitSkill
	// excludes are patterns of instruction files to leave out.
	excludes []string
	servers  []mcpclient.Entry
	pool     *mcpclient.Pool

	languageServers []lsp.Config
	// unconfined names the types whose runner is.
	unconfined []string
	// limits holds the last usage limit of each runner, as a *RunnerError by name.
	limits sync.Map
}

// LoadKit reads the user's files, and starts nothing. It fails only for a file that
// may hold deny rules; whatever else cannot be used is left out, with a warning.
func LoadKit(s KitSources) (*Kit, error) {
	k := &Kit{sources: s, pool: mcpclient.NewPool(mcpclient.Host{
		Launcher: proc.NewGroup("servers " + rand.Text()), Dir: s.Root, Env: s.Env, Keys: proc.ProviderKeys(s.Env),
	})}
	places := catalog.Sources{UserDir: catalog.UserDir(s.Env), Checkout: s.Root}
	files, err := settings.Load(settings.ManagedDir(), s.Root, places.UserDir)
	if err != nil {
		return nil, err
	}
	var problems []error
	places.Plugins, problems = plugin.LoadAll(s.Plugins, s.Root)
	k.warnOf(problems)
	k.loadMode(files)
	k.loadHooks(files, places.Plugins)
	k.loadServers(files, places.Plugins)
	k.loadLanguageServers(places.Plugins)
	k.loadSkills(places)
	k.loadTypes(places)
	for _, file := range files {
		k.excludes = append(k.excludes, file.Excludes...)
	}
	if err := k.loadRules(files); err != nil {
		return nil, err
	}
	return k, nil
}

// Grants has a line for each thing in the repository's files that widens
// authority, trusted or not. A line changes when what it stands for does.
func (k *Kit) Grants() []string { return slices.Clone(k.grants) }

// Warnings says what was left out, or can have no effect.
func (k *Kit) Warnings() []string { return slices.Clone(k.warnings) }

// Close ends the MCP servers that agents have started.
func (k *Kit) Close() {
	k.pool.Close()
}

// Announce runs the hooks for an event of the run, in the user's checkout. It returns what they have for the user.
func (k *Kit) Announce(ctx context.Context, l proc.Launcher, event string, fields map[string]string) []string {
	host := hook.Host{Launcher: l, Dir: k.sources.Root, Env: k.sources.Env}
	return k.hooks.Run(ctx, host, hook.Input{Event: hook.Event(event), Fields: fields}).Messages
}

// admits reports whether something that widens authority applies, and notes it if it needs trust.
func (k *Kit) admits(fromRepository bool, line string) bool {
	if fromRepository && !slices.Contains(k.grants, line) {
		k.grants = append(k.grants, line)
	}
	return !fromRepository || k.sources.Trusted
}

func (k *Kit) warnOf(problems []error) {
	for _, problem := range problems {
		k.warnings = append(k.warnings, problem.Error())
	}
}

// short names a file from the checkout's root, if it lies there.
func (k *Kit) short(path string) string {
	if k.sources.Root == "" {
		return path
	}
	return strings.TrimPrefix(path, filepath.Clean(k.sources.Root)+"/")
}

func (k *Kit) home() string { return proc.Getenv(k.sources.Env, "HOME") }
