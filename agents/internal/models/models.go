// Package models turns the name of a model into a provider, an id, its limits and its price.
package models

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"coppice/internal/lazy"
	"coppice/internal/suggest"
)

// Settings is the user's configuration. The zero value knows Anthropic and OpenAI.
type Settings struct {
	// Default is the run's model, and Fallback takes over from one that fails.
	Default, Fallback string
	Providers         map[string]Provider
	Aliases           map[string]string
	// Specs are by provider/id, or by any name that leads there.
	Specs map[string]Spec
}

// Spec corrects what is known of a model. What is zero is left as it is.
type Spec struct {
	Context, MaxOutput int64
	Price              *Price
}

// Model is where a name leads.
type Model struct {
	Provider Provider
	// ID is the provider's name for it.
	ID string
	Traits
}

// Name is how replies and errors name the model.
func (m Model) Name() string {
	if m.Provider.Name == anthropic {
		return m.ID
	}
	return m.Provider.Name + "/" + m.ID
}

// Resolve finds the model for an alias, a tier, an id or provider/id. The empty name is the run's model.
func (s Settings) Resolve(name string) (Model, error) {
	providerName, id, err := s.locate(cmp.Or(name, s.Default, "sonnet"))
	if err != nil {
		return Model{}, err
	}
	m := Model{Provider: s.providers()[providerName], ID: id}
	var known bool
	if m.Traits, known = lookUp(providerName, id); !known {
		m.Traits = m.Provider.assumed()
	}
	for _, name := range slices.Sorted(maps.Keys(s.Specs)) {
		if p, i, _ := s.split(cmp.Or(s.Aliases[name], name)); p == providerName && i == id {
			m.Traits = s.Specs[name].over(m.Traits)
		}
	}
	return m, nil
}

func (s Spec) over(t Traits) Traits {
	t.Window, t.MaxOutput = cmp.Or(s.Context, t.Window), cmp.Or(s.MaxOutput, t.MaxOutput)
	if s.Price != nil {
		t.price, t.longPrompt = s.Price, 0
	}
	return t
}

// locate keeps a tier with the provider of the run's model: a type that asks
// for haiku must need no other key, nor send a local run's code elsewhere.
func (s Settings) locate(name string) (provider, id string, err error) {
	tier, isTier := tiers[name]
	if aliased, ok := s.Aliases[name]; ok || !isTier {
		return s.split(cmp.Or(aliased, name))
	}
	provider, id, err = s.split(cmp.Or(s.Aliases[cmp.Or(s.Default, "sonnet")], s.Default, "sonnet"))
	switch _, known := lookUp(provider, id); {
	case provider == anthropic && strings.Contains(id, "claude"): // its URL may lead to a server of other models
		id = tier.anthropic
	case provider == openAI && known:
		id = tier.openAI
	}
	return provider, id, err
}

var openAIName = lazy.Regexp(`^(gpt-|o\d($|-))`)

func (s Settings) split(name string) (provider, id string, err error) {
	provider, id, prefixed := strings.Cut(name, "/")
	if !prefixed {
		if provider, id = anthropic, name; openAIName().MatchString(name) {
			return openAI, name, nil
		}
	}
	if _, ok := s.providers()[provider]; !ok {
		return "", "", fmt.Errorf("unknown provider %q in the model %q: use one of %s, or add it under `providers`",
			provider, name, strings.Join(slices.Sorted(maps.Keys(s.providers())), ", "))
	}
	tier, isTier := tiers[id]
	switch {
	case isTier && provider == anthropic:
		id = tier.anthropic
	case isTier && provider == openAI:
		id = tier.openAI
	case id == "" || !prefixed && !strings.ContainsAny(id, "-.:"):
		return "", "", s.unknown(name)
	}
	return provider, id, nil
}

func (s Settings) unknown(name string) error {
	names := append([]string{"sonnet", "opus", "haiku", "fable"}, slices.Sorted(maps.Keys(s.Aliases))...)
	err := fmt.Errorf("unknown model %q: use %s or a full model id, such as PROVIDER/ID", name, strings.Join(names, ", "))
	if near := suggest.Nearest(name, names); near != "" && near != name {
		return fmt.Errorf("%w; did you mean %q?", err, near)
	}
	return err
}

// Check finds a mistake in any name that the settings hold.
func (s Settings) Check() error {
	for _, alias := range slices.Sorted(maps.Keys(s.Aliases)) {
		if _, _, err := s.split(s.Aliases[alias]); err != nil {
			return fmt.Errorf("aliases: %s: %w", alias, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Specs)) {
		if _, _, err := s.split(cmp.Or(s.Aliases[name], name)); err != nil {
			return fmt.Errorf("models: %w", err)
		}
	}
	if _, err := s.Resolve(s.Fallback); s.Fallback != "" && err != nil {
		return fmt.Errorf("fallback_model: %w", err)
	}
	return nil
}
