package configs

import (
	"cmp"
	"regexp"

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

var (
	plainName    = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)
	variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
)

func checkName(name string, v yamlfile.Value) {
	if !plainName.MatchString(name) {
		v.Errorf("a name may hold only letters, digits, dots, - and _")
	}
}

// provider never quotes a value, which may be a key that was put in the wrong place.
func provider(name string, v yamlfile.Value) Provider {
	checkName(name, v)
	p, fields := Provider{Name: name}, given(v, []string{"url"}, "api", "key_variable", "timeout")
	if value, ok := fields["url"]; ok {
		if p.URL = optionalURL("http://localhost:11434/v1", "runs store it; name the key's variable in key_variable")(value); p.URL == "" {
			value.Errorf("want an http or https URL")
		}
	}
	usual := map[string]string{"anthropic": "messages", "openai": "responses"}[name]
	p.API = cmp.Or(field(fields, "api", oneOf("chat", "responses", "messages")), usual, "chat")
	if value, ok := fields["key_variable"]; ok && text(value) != "none" {
		if p.KeyVariable = text(value); !variableName.MatchString(p.KeyVariable) {
			value.Errorf("want the name of a variable in capitals, such as OPENROUTER_API_KEY, and not the key itself")
		}
	}
	p.Timeout = field(fields, "timeout", duration)
	return p
}

func alias(name string, v yamlfile.Value) Alias {
	checkName(name, v)
	return Alias{Name: name, Model: trimmed(v)}
}

func modelSpec(name string, v yamlfile.Value) ModelSpec {
	spec, fields := ModelSpec{Name: name}, given(v, nil, "context", "max_output", "price")
	spec.Context = field(fields, "context", between(1024, 1_000_000_000))
	spec.MaxOutput = field(fields, "max_output", between(16, cmp.Or(spec.Context, 1_000_000_000)))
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
