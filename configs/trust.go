package configs

import (
	"slices"
	"strings"

	"github.com/spf13/viper"

	"coppice/internal/yamlfile"
)

// Grants lists what the repository's file would widen if it were trusted. A
// line changes whenever what it stands for does.
func Grants(s Sources) ([]string, error) {
	l := newLoader()
	err := l.readFiles(s)
	return l.grants, err
}

// admit reports whether the repository's file may set a value.
func (l *loader) admit(k key, v yamlfile.Value) bool {
	if k.elsewhere != "" {
		v.Errorf("cannot be set in %s; %s", FileName, k.elsewhere)
		return false
	}
	if k.widens == nil {
		return true
	}
	value, below := k.try(v), l.settings
	if k.addsUp { // it replaces nothing
		below = k.defaults()
	}
	if !k.widens(k.name, value, below) {
		return true
	}
	var lines []string
	if k.grants != nil {
		lines = k.grants(k.name, value)
	} else {
		lines = []string{printable(append([]string{}, listOf(yamlfile.Value.Text)(v)...))}
	}
	for _, line := range lines {
		l.grants = append(l.grants, FileName+": "+k.name+": "+line)
	}
	return l.trusted
}

func eachEntry[T any](name string, settings *viper.Viper) (lines []string) {
	for _, entry := range settings.Get(name).([]T) {
		lines = append(lines, strings.Trim(printable([]T{entry}), "[]"))
	}
	return lines
}

func switchesOff(on, _ bool) bool { return !on }

// higherLimit takes 0 for no limit.
func higherLimit(limit, below float64) bool { return below != 0 && (limit == 0 || limit > below) }

// widerRunner lets a repository choose Claude Code, which is held to all that the built-in loop is.
func widerRunner(runner, _ string) bool { return runner != "builtin" && runner != "claude" }

// setsPrice counts as widening, since a price decides what budgets count.
func setsPrice(models, _ []ModelSpec) bool {
	return slices.ContainsFunc(models, func(m ModelSpec) bool { return m.Price != nil })
}

func looserMode(mode, below string) bool {
	strictestFirst := []string{"plan", "dontAsk", "default", "acceptEdits", "bypassPermissions"}
	if mode == "plan" && below != "plan" {
		mode = "acceptEdits" // in which an agent works once its plan is approved
	}
	return slices.Index(strictestFirst, mode) > slices.Index(strictestFirst, below)
}

func protectsLess(globs, below []string) bool {
	return slices.ContainsFunc(below, func(glob string) bool {
		return !slices.Contains(globs, glob) && !slices.Contains(globs, strings.TrimPrefix(glob, "/")) // which matches no less
	})
}

// protectedPaths returns the files through which an agent could loosen its own
// checks, or have code run outside the sandbox.
func protectedPaths() []string {
	return []string{
		"/.coppice.yaml", ".coppice/**", ".claude/**", "/.mcp.json", "/.worktreeinclude",
		".githooks/**", ".husky/**", "/.pre-commit-config.yaml", "/{,.}lefthook*",
	}
}
