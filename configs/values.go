package configs

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"coppice/internal/yamlfile"
)

func text(v yamlfile.Value) string { return strings.TrimSpace(v.Text()) }

// trimmed is text that may not be blank.
func trimmed(v yamlfile.Value) string { return strings.TrimSpace(v.NonBlank()) }

// command makes a blank command none, so that it cannot pass for a green gate.
func command(v yamlfile.Value) string {
	if text(v) == "" {
		return ""
	}
	return v.Command()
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
	return Rule{Text: trimmed(v), Source: v.Place()}
}

func absolutePath(v yamlfile.Value) string {
	path := trimmed(v)
	if path != "" && !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
		v.Errorf("want a path that starts with / or ~/, not %q", path)
	}
	return path
}

func optionalPath(v yamlfile.Value) string {
	if text(v) == "" {
		return ""
	}
	return absolutePath(v)
}

func listenAddress(v yamlfile.Value) string {
	port := text(v)
	if _, after, err := net.SplitHostPort(port); err == nil {
		port = after
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil && text(v) != "" {
		v.Errorf("want a port, or HOST:PORT, not %q", text(v))
	}
	return text(v)
}

// webhook does not quote its value, which is a secret.
func webhook(v yamlfile.Value) string {
	address := text(v)
	if address != "" && !slices.ContainsFunc([]string{"https://", "http://", "$"}, func(start string) bool { return strings.HasPrefix(address, start) }) {
		v.Errorf("want an http or https URL, or ${NAME} for a variable that holds one")
	}
	return address
}

// optionalURL never quotes a value, which may hold a key.
func optionalURL(example, whyNoKey string) func(yamlfile.Value) string {
	return func(v yamlfile.Value) string {
		switch u, err := url.Parse(text(v)); {
		case text(v) == "":
		case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
			v.Errorf("want an http or https URL, such as %s", example)
		case u.User != nil || u.RawQuery != "" || u.Fragment != "":
			v.Errorf("must hold no login or query, since %s", whyNoKey)
		}
		return text(v)
	}
}

func listOf[T any](read func(yamlfile.Value) T) func(yamlfile.Value) []T {
	return func(v yamlfile.Value) (list []T) {
		for _, element := range v.List() {
			list = append(list, read(element))
		}
		return list
	}
}

// given returns the fields of v that have a value.
func given(v yamlfile.Value, required []string, optional ...string) map[string]yamlfile.Value {
	fields, ok := v.Fields(slices.Concat(required, optional)...)
	maps.DeleteFunc(fields, func(_ string, value yamlfile.Value) bool { return value.IsNull() })
	for _, name := range required {
		if _, has := fields[name]; ok && !has {
			v.Errorf("needs %s", name)
		}
	}
	return fields
}

// field is zero for one that is missing or empty.
func field[T any](fields map[string]yamlfile.Value, name string, read func(yamlfile.Value) T) (value T) {
	if v, given := fields[name]; given && !v.IsNull() {
		value = read(v)
	}
	return value
}

func globs(v yamlfile.Value) []string {
	patterns := []string{}
	for _, element := range v.List() {
		pattern := element.NonBlank()
		if !doublestar.ValidatePattern(pattern) {
			element.Errorf("%q is not a valid glob", pattern)
		} else if strings.HasPrefix(pattern, "!") {
			element.Errorf("%q cannot take paths out again; list only those that are wanted", pattern)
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
			rules = append(rules, Regenerate{Paths: globs(paths), Run: run.NonBlankCommand()})
		}
	}
	return rules
}

// manifests returns globs for the files in which the common tools list dependencies.
func manifests() []string {
	return strings.Fields(`
		go.mod go.sum go.work
		package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml yarn.lock bun.lock bun.lockb
		pyproject.toml setup.py setup.cfg requirements*.txt uv.lock poetry.lock Pipfile Pipfile.lock
		Cargo.toml Cargo.lock Gemfile Gemfile.lock composer.json composer.lock mix.exs mix.lock
		pom.xml *.gradle *.gradle.kts libs.versions.toml *.csproj packages.lock.json`)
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
