package models

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
	"unicode"

	"coppice/internal/proc"
)

const anthropic, openAI = "anthropic", "openai"

// The APIs that a provider may speak.
const (
	Messages  = "messages"
	Responses = "responses"
	Chat      = "chat"
)

// Provider is a server of models.
type Provider struct {
	// Name is filled in from its key in Settings.
	Name     string
	URL, API string
	// KeyVariable is empty for a server that needs no key.
	KeyVariable string
	// Timeout, if set, is how long the server may stay silent.
	Timeout time.Duration

	// urlVariable, if it is set in the environment, outranks URL.
	urlVariable string
}

func (s Settings) providers() map[string]Provider {
	all := map[string]Provider{
		anthropic: {Name: anthropic, URL: "https://api.anthropic.com", API: Messages, KeyVariable: "ANTHROPIC_API_KEY", urlVariable: "ANTHROPIC_BASE_URL"},
		openAI:    {Name: openAI, URL: "https://api.openai.com/v1", API: Responses, KeyVariable: "OPENAI_API_KEY", urlVariable: "OPENAI_BASE_URL"},
	}
	for name, p := range s.Providers {
		p.Name = name
		all[name] = p
	}
	return all
}

// assumed returns the traits of a model of which nothing is known. A window that
// is too large costs only a refused request, after which the conversation is compacted.
func (p Provider) assumed() Traits {
	t := Traits{Window: 128_000}
	if p.API == Messages {
		t = small(nil)
	}
	if p.KeyVariable == "" {
		t.price = &Price{} // nobody can bill without a key
	}
	return t
}

// Endpoint is a server and the credential for it.
type Endpoint struct {
	URL, Key string
	// KeyVariable is where Key came from, and URLSource where URL did.
	KeyVariable, URLSource string
}

// IsToken reports whether Anthropic's API takes the key as a bearer token.
func (e Endpoint) IsToken() bool { return strings.HasSuffix(e.KeyVariable, "_AUTH_TOKEN") }

// ErrNoKey is the error for a key that is not set.
var ErrNoKey = errors.New("no API key")

// Endpoint reads env, and never this process's own variables or profiles.
func (p Provider) Endpoint(env []string) (Endpoint, error) {
	get := func(name string) string {
		if name == "" {
			return ""
		}
		return strings.TrimSpace(proc.Getenv(env, name))
	}
	e := Endpoint{
		URL: cmp.Or(get(p.urlVariable), p.URL), URLSource: cmp.Or(p.urlVariable, "providers."+p.Name+".url"),
		Key: get(p.KeyVariable), KeyVariable: p.KeyVariable,
	}
	if u, err := url.Parse(e.URL); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return Endpoint{}, errors.New(e.URLSource + " is not an http or https URL")
	}
	if token := "ANTHROPIC_AUTH_TOKEN"; e.Key == "" && p.KeyVariable == "ANTHROPIC_API_KEY" {
		e.Key, e.KeyVariable = get(token), token
	}
	switch {
	case e.Key == "" && p.KeyVariable != "":
		return Endpoint{}, fmt.Errorf("%w: set %s", ErrNoKey, p.KeyVariable)
	case strings.ContainsFunc(e.Key, unicode.IsControl):
		return Endpoint{}, errors.New(e.KeyVariable + " holds more than one line")
	}
	return e, nil
}

// DefaultFor returns the model for a user who has named none, and the variable that decided if one did.
func (s Settings) DefaultFor(env []string) (model, variable string) {
	_, withoutAnthropic := s.providers()[anthropic].Endpoint(env)
	e, withoutOpenAI := s.providers()[openAI].Endpoint(env)
	if _, aliased := s.Aliases["sonnet"]; !aliased && errors.Is(withoutAnthropic, ErrNoKey) && withoutOpenAI == nil && e.Key != "" {
		return openAI + "/" + tiers["sonnet"].openAI, e.KeyVariable
	}
	return "sonnet", ""
}
