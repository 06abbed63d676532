package mcpclient

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"coppice/agents/internal/hook"
	"coppice/agents/internal/jsonfile"
	"coppice/internal/lazy"
)

// Entry says how to reach one server.
type Entry struct {
	// Name is the server's part of its tools' names: plugin_PLUGIN_SERVER for a plugin's.
	Name   string
	source Source
	// written is safe to show. expanded may hold secrets.
	written, expanded spec
}

type spec struct {
	Type          string            `json:"type"`
	Command       string            `json:"command"`
	Args          []string          `json:"args"`
	Env           map[string]string `json:"env"`
	URL           string            `json:"url"`
	Headers       map[string]string `json:"headers"`
	Timeout       float64           `json:"timeout"` // milliseconds
	HeadersHelper string            `json:"headersHelper"`
	OAuth         json.RawMessage   `json:"oauth"`
}

func newEntry(name string, raw json.RawMessage, source Source) (e Entry, notes []string, err error) {
	if source.Plugin != "" {
		name = "plugin_" + source.Plugin + "_" + name
	}
	e = Entry{Name: serverName(name), source: source}
	if err := jsonfile.Decode(raw, &e.written); err != nil {
		return e, nil, err
	}
	x := expander{env: slices.Concat(source.Env, source.variables())}
	e.expanded = x.spec(e.written)
	slices.Sort(x.unset)
	for _, variable := range slices.Compact(x.unset) {
		notes = append(notes, variable+" is not set")
	}
	if e.written.HeadersHelper != "" || e.written.OAuth != nil {
		notes = append(notes, "headersHelper and oauth are not supported; put a token in headers")
	}
	return e, notes, e.expanded.check()
}

func (s Source) variables() []string {
	variables := []string{"CLAUDE_PROJECT_DIR=" + s.Root}
	if s.PluginRoot != "" {
		variables = append(variables, "CLAUDE_PLUGIN_ROOT="+s.PluginRoot)
	}
	return variables
}

func (s spec) remote() bool { return s.Type == "http" || s.Type == "streamable-http" }

func (s spec) argv() []string { return slices.Concat([]string{s.Command}, s.Args) }

func (s spec) check() error {
	switch {
	case s.remote():
		if u, err := url.Parse(s.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return errors.New("its url must start with http:// or https://")
		}
	case s.Type != "" && s.Type != "stdio":
		return fmt.Errorf("the type %q is not supported; use stdio or http", s.Type)
	case s.Command == "" && s.URL != "":
		return errors.New(`a url needs "type": "http"`)
	case s.Command == "":
		return errors.New("it has no command")
	}
	return nil
}

func (s spec) encode() []byte {
	text, _ := json.Marshal(s) // it was decoded from JSON
	return text
}

// Describe returns one line for a person to trust. It changes whenever the entry does,
// or a file in the checkout that its command names. It shows no variable's value.
func (e Entry) Describe() string {
	line, s := fmt.Sprintf("%s: MCP server %s", e.source.Name, e.Name), e.written
	settings := pairs(s.Env)
	if s.remote() {
		line, settings = line+fmt.Sprintf(" connects to %q", s.URL), pairs(s.Headers)
	} else {
		line += fmt.Sprintf(" runs %q", strings.Join(s.argv(), " "))
	}
	if len(settings) > 0 {
		line += fmt.Sprintf(" with %q", settings)
	}
	return line + " " + hook.Fingerprint(s.encode(), e.source.Root, slices.Concat(e.expanded.argv(), pairs(e.expanded.Env)))
}

func pairs(values map[string]string) []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		list = append(list, name+"="+values[name])
	}
	return list
}

var reference = lazy.Regexp(`\$\{([A-Za-z_]\w*)(:-([^}]*))?\}`)

// expander replaces ${VAR} and ${VAR:-default}. An unset variable stays as written.
type expander struct{ env, unset []string }

func (x *expander) spec(s spec) spec {
	s.Command, s.URL, s.Args = x.text(s.Command), x.text(s.URL), slices.Clone(s.Args)
	for i, arg := range s.Args {
		s.Args[i] = x.text(arg)
	}
	s.Env, s.Headers = x.values(s.Env), x.values(s.Headers)
	return s
}

func (x *expander) values(written map[string]string) map[string]string {
	expanded := make(map[string]string, len(written))
	for name, value := range written {
		expanded[name] = x.text(value)
	}
	return expanded
}

func (x *expander) text(text string) string {
	return reference().ReplaceAllStringFunc(text, func(written string) string {
		match := reference().FindStringSubmatch(written)
		value, set := x.lookup(match[1])
		switch {
		case value == "" && match[2] != "":
			return match[3]
		case !set:
			x.unset = append(x.unset, match[1])
			return written
		}
		return value
	})
}

func (x *expander) lookup(name string) (string, bool) {
	for _, variable := range slices.Backward(x.env) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value, true
		}
	}
	return "", false
}
