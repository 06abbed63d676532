package configs

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/viper"

	"coppice/internal/yamlfile"
)

// Provider is a server of models.
type Provider struct {
	Name string `json:"name"`
	URL  string `json:"url"`
	// API is chat, responses or messages.
	API string `json:"api"`
	// KeyVariable names the variable that holds the key. It is "" for a server that needs none.
	KeyVariable string `json:"key_variable,omitempty"`
	// Timeout, if set, is how long the server may stay silent.
	Timeout Duration `json:"timeout,omitempty"`
}

// Alias is the user's name for a model.
type Alias struct {
	Name  string `json:"name"`
	Model string `json:"model"`
}

// ModelSpec is what the user knows of a model. Sizes are in tokens, and zero if not given.
type ModelSpec struct {
	Name      string `json:"name"`
	Context   int    `json:"context,omitempty"`
	MaxOutput int    `json:"max_output,omitempty"`
	Price     *Price `json:"price,omitempty"`
}

// Price is in US dollars for a million tokens.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cache_read"`
	CacheWrite float64 `json:"cache_write"`
}

// KeyVariables names the variables that hold the providers' keys.
func (c Config) KeyVariables() (names []string) {
	for _, p := range c.Providers {
		if p.KeyVariable != "" {
			names = append(names, p.KeyVariable)
		}
	}
	return names
}

// newNamed returns a key that maps the user's names to entries, which add up over all
// sources, lowest first. They are kept as a list, since viper would split a name at its dots.
func newNamed[T any](name string, read func(name string, v yamlfile.Value) T) key {
	all := func(v yamlfile.Value) (entries []T) {
		for name, value := range v.Named() {
			entries = append(entries, read(name, value))
		}
		return entries
	}
	k := newKey[[]T](name, []T{}, nil).fileOnly()
	k.set = func(settings *viper.Viper, v yamlfile.Value) {
		settings.Set(name, append(settings.Get(name).([]T), all(v)...))
	}
	k.grants = func(v yamlfile.Value) (lines []string) {
		for _, entry := range all(v) {
			lines = append(lines, strings.Trim(printable([]T{entry}), "[]"))
		}
		return lines
	}
	return k
}

func hasEntries(v yamlfile.Value, _ string) bool {
	for range v.Named() {
		return true
	}
	return false
}

// setsPrice needs trust, since a price decides what budgets count.
func setsPrice(v yamlfile.Value, _ string) bool {
	for name, value := range v.Named() {
		if modelSpec(name, value).Price != nil {
			return true
		}
	}
	return false
}

var (
	plainName    = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)
	variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
)

// given returns the fields of v that have a value.
func given(v yamlfile.Value, required []string, optional ...string) map[string]yamlfile.Value {
	fields, ok := v.Fields(slices.Concat(required, optional)...)
	for name, value := range fields {
		if value.IsNull() {
			delete(fields, name)
		}
	}
	for _, name := range required {
		if _, has := fields[name]; ok && !has {
			v.Errorf("needs %s", name)
		}
	}
	return fields
}

func checkName(name string, v yamlfile.Value) {
	if !plainName.MatchString(name) {
		v.Errorf("a name may hold only letters, digits, dots, - and _")
	}
}

// provider never quotes a value, which may be a key that was put in the wrong place.
func provider(name string, v yamlfile.Value) Provider {
	checkName(name, v)
	p, fields := Provider{Name: name, API: "chat"}, given(v, []string{"url"}, "api", "key_variable", "timeout")
	if value, ok := fields["url"]; ok {
		p.URL = text(value)
		switch u, err := url.Parse(p.URL); {
		case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
			value.Errorf("want an http or https URL, such as http://localhost:11434/v1")
		case u.User != nil || u.RawQuery != "":
			value.Errorf("must hold no login or query, since runs store it; name the key's variable in key_variable")
		}
	}
	p.API = cmp.Or(map[string]string{"anthropic": "messages", "openai": "responses"}[name], p.API)
	if value, ok := fields["api"]; ok {
		p.API = value.OneOf("chat", "responses", "messages")
	}
	if value, ok := fields["key_variable"]; ok && text(value) != "none" {
		if p.KeyVariable = text(value); !variableName.MatchString(p.KeyVariable) {
			value.Errorf("want the name of a variable in capitals, such as OPENROUTER_API_KEY, and not the key itself")
		}
	}
	if value, ok := fields["timeout"]; ok {
		p.Timeout = duration(value)
	}
	return p
}

func alias(name string, v yamlfile.Value) Alias {
	checkName(name, v)
	return Alias{Name: name, Model: strings.TrimSpace(v.NonBlank())}
}

func modelSpec(name string, v yamlfile.Value) ModelSpec {
	spec, fields := ModelSpec{Name: name}, given(v, nil, "context", "max_output", "price")
	if value, ok := fields["context"]; ok {
		spec.Context = value.Int(1024, 1_000_000_000)
	}
	if value, ok := fields["max_output"]; ok {
		spec.MaxOutput = value.Int(16, cmp.Or(spec.Context, 1_000_000_000))
	}
	if value, ok := fields["price"]; ok {
		amounts := given(value, []string{"input", "output"}, "cache_read", "cache_write")
		amount := func(name string, otherwise float64) float64 {
			if value, ok := amounts[name]; ok {
				return value.Amount()
			}
			return otherwise
		}
		input := amount("input", 0)
		spec.Price = &Price{input, amount("output", 0), amount("cache_read", input), amount("cache_write", input)}
	}
	return spec
}
