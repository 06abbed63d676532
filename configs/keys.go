package configs

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"coppice/internal/yamlfile"
)

// keys drives defaults, flags, variables, validation and the order of listings.
// A new key needs a row here and a field in Config.
var keys = []key{
	newKey("target", "", text).withFlag("the `BRANCH` to land on (default: the current one)"),
	newKey("gate", "", command).withFlag("the test `COMMAND` that every change must pass; \"\" for none"),
	newKey("gate_timeout", Duration(30*time.Minute), duration).withFlag("the `DURATION` after which a gate run is ended"),
	newKey("gate_parallel", 1, between(1, 64)).withFlag("test up to `N` stacks at once, each on the one before"),
	newKey("gate_labels", []string{}, Labels),
	newKey("setup", "", command).withFlag("the `COMMAND` that prepares a new worktree"),
	newKey("setup_inputs", manifests(), globs).fileOnly(),
	newKey("parallel", 8, between(1, maxParallel)).withFlag("let `N` agents work at once"),
	newKey("retries", 2, between(0, 100)).withFlag("send a change back to its author at most `N` times"),
	newKey("review", "", text).withFlagNamed("reviewer", "have a read-only agent of this `TYPE` judge each change before the queue"),
	newKey("reflection", true, boolean).withFlag("`WHETHER` an author must explain a red gate before it edits: true or false"),
	newKey("land", LandMerge, oneOf(LandMerge, LandBranch, LandPR)).withFlag("`HOW` to land: merge, branch or pr"),
	newKey("remote", "", text).withFlag("the `REMOTE` to fetch from and push to").needsTrust(always),
	newKey("regenerate", []Regenerate{}, regenerate).fileOnly(),
	newKey("runner", "builtin", runnerName).
		withFlag("the `RUNNER` that drives agents: builtin, claude, codex, gemini, opencode or a name under runners").needsTrust(widerRunner),
	newNamed("runners", runner).needsTrust(hasEntries),
	newKey("model", "sonnet", yamlfile.Value.NonBlank).withFlag("the agents' `MODEL`: an alias, an id or provider/id"),
	newKey("fallback_model", "", text).withFlag("the `MODEL` that takes over from one that fails"),
	newNamed("providers", provider).needsTrust(hasEntries),
	newNamed("aliases", alias),
	newNamed("models", modelSpec).needsTrust(setsPrice),
	newKey("max_turns", 200, between(1, 1_000_000)).withFlag("stop an agent after `N` turns"),
	newKey("permission_mode", "acceptEdits", permissionMode).
		withFlag("the agents' `MODE`: default, acceptEdits, plan, dontAsk or bypassPermissions").needsTrust(looserMode),
	newKey("budget_usd", 20.0, yamlfile.Value.Amount).withFlag("the most `DOLLARS` that a run may spend; 0 for no limit"),
	newKey("max_depth", 3, between(0, 100)).withFlag("let agents nest `N` deep"),
	newKey("max_agents", 200, between(0, 100_000)).withFlag("let a run's agents spawn `N` others"),
	newList("permissions.allow", rule).withFlag("allow the calls that `RULE` matches, such as 'Bash(npm test *)'").needsTrust(always),
	newList("permissions.ask", rule).withFlag("ask a person about the calls that `RULE` matches"),
	newList("permissions.deny", rule).withFlag("refuse the calls that `RULE` matches"),
	newKey("protected", protectedPaths(), globs).fileOnly().needsTrust(protectsLess),
	newList("sandbox.domains", yamlfile.Value.NonBlank).needsTrust(always),
	newList("sandbox.writable", absolutePath).needsTrust(always),
	newList("sandbox.hidden", absolutePath),
	newKey("gate_sandbox", true, boolean).needsTrust(switchesOff),
	newList("plugins", absolutePath).notInRepository("put the plugin in .coppice/plugins"),
	newKey("lsp.max_servers", 4, between(0, 1000)).needsTrust(always),
	newKey("search.engine", "provider", oneOf("provider", "searxng", "brave")).needsTrust(always),
	newKey("search.url", "", searchURL).needsTrust(always),
	newKey("worktrees.strategy", "auto", oneOf("auto", "reuse", "overlay", "clone")),
	newKey("cron.daily_budget_usd", 50.0, yamlfile.Value.Amount).needsTrust(always),
	newKey("cron.max_failures", 3, between(0, 1_000_000)).needsTrust(always),
	newKey("cron.max_wait", Duration(4*time.Hour), duration).needsTrust(always),
	newKey("cron.listen", "", listenAddress).needsTrust(always),
	newKey("keys.file", "", optionalPath).needsTrust(always),
	newKey("keys.command", "", command).needsTrust(always),
	newKey("notify.desktop", false, boolean).needsTrust(always),
	newKey("notify.webhook", "", webhook).needsTrust(always),
	newKey("notify.format", "slack", oneOf("slack", "ntfy")).needsTrust(always),
	newKey("notify.command", "", command).needsTrust(always),
	newKey("metrics.listen", "", listenAddress).needsTrust(always),
	newKey("traces.endpoint", "", collectorURL).needsTrust(always),
	newKey("project", "", projectName).needsTrust(always),
	newKey("nats.url", "", natsURL).needsTrust(always).hidingPasswords(),
	newKey("nats.credentials", "", optionalPath).needsTrust(always),
	newKey("nats.nkey", "", optionalPath).needsTrust(always),
	newKey("nats.token_file", "", optionalPath).needsTrust(always),
	newKey("nats.tls.ca", "", optionalPath).needsTrust(always),
	newKey("nats.tls.cert", "", optionalPath).needsTrust(always),
	newKey("nats.tls.key", "", optionalPath).needsTrust(always),
	newKey("nats.replicas", 0, between(0, 5)).needsTrust(always),
	newKey("worker.parallel", 8, between(0, maxParallel)),
	newKey("worker.labels", []string{}, Labels),
	newKey("worker.gates", false, boolean).needsTrust(always),
	newKey("worker.lease", Duration(DefaultLease), lease),
}

// key is one setting. A dot in its name is a level of nesting in the file.
type key struct {
	name       string
	variable   string // "" if only files can set it
	flag, help string // "" if it has no flag
	setDefault func(*viper.Viper)
	set        func(*viper.Viper, yamlfile.Value)
	show       func(*viper.Viper) string
	addsUp     bool
	// widens reports whether a value in the repository's file needs trust, given the one below it.
	widens func(v yamlfile.Value, below string) bool
	// grants, if set, describes a value that is more than text, in a line for each thing to trust.
	grants func(v yamlfile.Value) []string
	// elsewhere says what to do in place of setting the key in the repository's file.
	elsewhere string
}

func newKey[T any](name string, initial T, read func(yamlfile.Value) T) key {
	return key{
		name:       name,
		variable:   "COPPICE_" + strings.ToUpper(strings.ReplaceAll(name, ".", "_")),
		setDefault: func(settings *viper.Viper) { settings.SetDefault(name, initial) },
		set:        func(settings *viper.Viper, v yamlfile.Value) { settings.Set(name, read(v)) },
		show:       func(settings *viper.Viper) string { return printable(settings.Get(name).(T)) },
	}
}

// newList returns a key whose values add up over all sources, so that none can drop another's.
func newList[T any](name string, read func(yamlfile.Value) T) key {
	k := newKey[[]T](name, []T{}, nil).fileOnly()
	k.addsUp, k.set = true, func(settings *viper.Viper, v yamlfile.Value) {
		list := settings.Get(name).([]T)
		for _, element := range v.List() {
			list = append(list, read(element))
		}
		settings.Set(name, list)
	}
	return k
}

func (k key) needsTrust(widens func(v yamlfile.Value, below string) bool) key {
	k.widens = widens
	return k
}

func (k key) notInRepository(instead string) key {
	k.elsewhere = instead
	return k
}

func (k key) withFlag(help string) key {
	k.flag, k.help = strings.ReplaceAll(k.name[strings.LastIndex(k.name, ".")+1:], "_", "-"), help
	return k
}

func (k key) withFlagNamed(flag, help string) key {
	k.flag, k.help = flag, help
	return k
}

func (k key) fileOnly() key {
	k.variable = ""
	return k
}

// AddFlags defines the flags that Load reads. They hold text, which Load validates.
func AddFlags(flags *pflag.FlagSet) {
	defaults := newLoader()
	for _, k := range keys {
		if k.flag == "" {
			continue
		}
		if k.addsUp {
			flags.StringArray(k.flag, nil, k.help)
			continue
		}
		help := k.help
		if initial := k.show(defaults.settings); initial != "" {
			help += fmt.Sprintf(" (default %s)", initial)
		}
		flags.String(k.flag, "", help)
	}
}
