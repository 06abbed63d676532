package configs

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"coppice/internal/yamlfile"
)

func text(v yamlfile.Value) string { return strings.TrimSpace(v.Text()) }

// command makes a blank command none, so that it cannot pass for a green gate.
func command(v yamlfile.Value) string {
	if text(v) == "" {
		return ""
	}
	return v.Text()
}

func duration(v yamlfile.Value) Duration { return Duration(v.Duration()) }

func between(least, most int) func(yamlfile.Value) int {
	return func(v yamlfile.Value) int { return v.Int(least, most) }
}

func oneOf(choices ...string) func(yamlfile.Value) string {
	return func(v yamlfile.Value) string { return v.OneOf(choices...) }
}

func permissionMode(v yamlfile.Value) string {
	mode := v.OneOf("default", "acceptEdits", "plan", "dontAsk", "bypassPermissions", "bypass")
	if mode == "bypass" {
		return "bypassPermissions"
	}
	return mode
}

func boolean(v yamlfile.Value) bool {
	return slices.Contains([]string{"true", "yes", "on"}, v.OneOf("true", "false", "yes", "no", "on", "off"))
}

func rule(v yamlfile.Value) Rule {
	return Rule{Text: strings.TrimSpace(v.NonBlank()), Source: v.Place()}
}

func absolutePath(v yamlfile.Value) string {
	path := strings.TrimSpace(v.NonBlank())
	if path != "" && !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
		v.Errorf("want a path that starts with / or ~/, not %q", path)
	}
	return path
}

func globs(v yamlfile.Value) []string {
	patterns := []string{}
	for _, element := range v.List() {
		pattern := strings.TrimPrefix(element.NonBlank(), "./")
		if !doublestar.ValidatePattern(pattern) {
			element.Errorf("%q is not a valid glob", pattern)
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}

func regenerate(v yamlfile.Value) []Regenerate {
	rules := []Regenerate{}
	for _, element := range v.List() {
		fields, ok := element.Fields("paths", "run")
		paths, hasPaths := fields["paths"]
		run, hasRun := fields["run"]
		switch {
		case !ok:
		case !hasPaths || !hasRun || len(paths.List()) == 0 || run.IsNull():
			element.Errorf("each entry needs both paths and run")
		default:
			rules = append(rules, Regenerate{Paths: globs(paths), Run: run.NonBlank()})
		}
	}
	return rules
}

// manifests returns globs for the files in which the common tools list dependencies.
func manifests() []string {
	names := strings.Fields(`
		go.mod go.sum go.work
		package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml yarn.lock bun.lock bun.lockb
		pyproject.toml setup.py setup.cfg requirements*.txt uv.lock poetry.lock Pipfile Pipfile.lock
		Cargo.toml Cargo.lock Gemfile Gemfile.lock composer.json composer.lock mix.exs mix.lock
		pom.xml *.gradle *.gradle.kts libs.versions.toml *.csproj packages.lock.json`)
	for i, name := range names {
		names[i] = "**/" + name
	}
	return names
}

// printable writes a list as JSON, which a configuration file also accepts.
func printable[T any](value T) string {
	if reflect.TypeFor[T]().Kind() != reflect.Slice {
		return fmt.Sprint(value)
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // lists of text always encode
	return strings.TrimSpace(out.String())
}
