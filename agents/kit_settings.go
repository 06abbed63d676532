package agents

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"coppice/agents/internal/catalog"
	"coppice/agents/internal/hook"
	"coppice/agents/internal/plugin"
	"coppice/agents/internal/rule"
	"coppice/agents/internal/settings"
)

// DefaultMode returns the permission mode that a settings file asks for, if one does, and that file.
func (k *Kit) DefaultMode() (mode, source string) { return k.mode, k.modeSource }

// BypassDisabled names the settings file that forbids bypassPermissions, if one does.
func (k *Kit) BypassDisabled() string { return k.noBypass }

// Rules returns those in force: deny, then ask, then allow.
func (k *Kit) Rules() []Rule {
	var rules []Rule
	for _, decision := range []string{rule.Deny, rule.Ask, rule.Allow} {
		for _, r := range k.rules {
			if r.Decision == decision {
				rules = append(rules, Rule{Decision: r.Decision, Text: r.Text, Source: r.Source})
			}
		}
	}
	return rules
}

var modeNames = []string{"default", "manual", "acceptEdits", "auto", planMode, "dontAsk", "bypass", "bypassPermissions"}

// loadMode lets a repository narrow the user's own mode without trust, but not widen it.
func (k *Kit) loadMode(files []settings.File) {
	var usersOwn Authority
	for _, file := range slices.Backward(files) {
		if file.Permissions.DisableBypass == "disable" {
			k.noBypass = file.Name
		}
		name := file.Permissions.DefaultMode
		if !slices.Contains(modeNames, name) {
			if name != "" {
				k.warnings = append(k.warnings, fmt.Sprintf("%s: defaultMode %q is ignored; use default, acceptEdits, plan, dontAsk or bypassPermissions", file.Name, name))
			}
			continue
		}
		asked := NewAuthority(name, false)
		if !k.admits(file.Repository && asked.Widens(usersOwn), file.Name+": defaultMode "+name) {
			continue
		}
		if k.mode, k.modeSource = asked.Mode, file.Name; asked.Planning {
			k.mode = planMode
		}
		if !file.Repository {
			usersOwn = asked
		}
	}
}

func (k *Kit) loadRules(files []settings.File) error {
	var errs []error
	add := func(r Rule, base string, approved bool) {
		parsed, err := rule.Parse(r.Decision, r.Text, r.Source)
		switch {
		case err == nil:
			parsed.Base, parsed.Approved = base, approved
			k.rules = append(k.rules, parsed)
			k.lint(parsed)
		case r.Decision == rule.Allow:
			k.warnings = append(k.warnings, fmt.Sprintf("%s: the allow rule %q is ignored: %v", r.Source, r.Text, err))
		default:
			errs = append(errs, fmt.Errorf("%s: the %s rule %q cannot be read: %w", r.Source, r.Decision, r.Text, err))
		}
	}
	for _, r := range k.sources.Rules {
		add(r, "", false)
	}
	for _, file := range files {
		for _, text := range file.Permissions.Deny {
			add(Rule{rule.Deny, text, file.Name}, file.Base, false)
		}
		for _, text := range file.Permissions.Ask {
			add(Rule{rule.Ask, text, file.Name}, file.Base, false)
		}
		for _, text := range file.Permissions.Allow {
			if k.admits(file.Repository, fmt.Sprintf("%s: allow %q", file.Name, text)) {
				add(Rule{rule.Allow, text, file.Name}, file.Base, false)
			}
		}
		k.loadDirectories(file)
	}
	for _, r := range k.sources.Approved {
		add(r, "", true)
	}
	return cmp.Or(errs...)
}

func (k *Kit) lint(r rule.Rule) {
	var servers []string
	for _, server := range k.servers {
		servers = append(servers, server.Name)
	}
	if problem := k.problem(r, servers); problem != "" {
		k.warnings = append(k.warnings, fmt.Sprintf("%s: the %s rule %q can match nothing: %s", r.Source, r.Decision, r.Text, problem))
	}
}

func (k *Kit) loadDirectories(file settings.File) {
	for _, dir := range file.Permissions.AdditionalDirectories {
		if !k.admits(file.Repository, fmt.Sprintf("%s: read the folder %q", file.Name, dir)) {
			continue
		}
		if rest, ok := strings.CutPrefix(dir+"/", "~/"); ok {
			dir = filepath.Join(k.home(), rest)
		} else if !filepath.IsAbs(dir) {
			dir = filepath.Join(k.sources.Root, dir)
		}
		k.open = append(k.open, dir)
	}
}

// loadHooks leaves an organisation's hooks on, unless it turns them off itself.
func (k *Kit) loadHooks(files []settings.File, plugins []plugin.Plugin) {
	noManaged := false
	for _, file := range files {
		// A hook may be a guard, so turning it off widens authority.
		if file.DisableAllHooks && k.admits(file.Repository, file.Name+": disableAllHooks") {
			k.noHooks, noManaged = true, noManaged || file.Managed
		}
	}
	for _, file := range files {
		if file.Managed && !noManaged {
			k.hooks = append(k.hooks, k.parseHooks(file.Hooks, hook.Source{Name: file.Name}, false)...)
		} else {
			k.hooks = append(k.hooks, k.hooksIn(file.Hooks, catalog.Origin{Source: file.Name, Repository: file.Repository}, false)...)
		}
	}
	for _, p := range plugins {
		for _, config := range p.Hooks {
			k.hooks = append(k.hooks, k.hooksIn(config.JSON, catalog.Origin{Source: config.Source, Repository: p.Repository, PluginDir: p.Dir}, false)...)
		}
	}
}

// hooksIn returns the hooks of a file that are trusted and not turned off.
func (k *Kit) hooksIn(raw json.RawMessage, from catalog.Origin, ofAgent bool) hook.Set {
	set := k.parseHooks(raw, hook.Source{Name: k.short(from.Source), PluginRoot: from.PluginDir, Agent: ofAgent}, from.Repository)
	if k.noHooks {
		return nil
	}
	return set
}

func (k *Kit) parseHooks(raw json.RawMessage, source hook.Source, fromRepository bool) hook.Set {
	source.Root, source.Tools = k.sources.Root, rule.KnownTools()
	set, warnings := hook.Parse(raw, source)
	k.warnings = append(k.warnings, warnings...)
	return slices.DeleteFunc(set, func(h hook.Handler) bool { return fromRepository && !k.admits(true, h.Describe()) })
}
