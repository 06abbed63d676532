package authority

import (
	"cmp"
	"time"

	"coppice/agents"
	"coppice/configs"
)

// Models returns the models of a configuration. Of entries with one name, the last wins.
func Models(c configs.Config) agents.Models {
	m := agents.Models{
		Default: c.Model, Fallback: c.FallbackModel,
		Providers: map[string]agents.Provider{}, Aliases: map[string]string{}, Specs: map[string]agents.ModelSpec{},
	}
	for _, p := range c.Providers {
		m.Providers[p.Name] = agents.Provider{URL: p.URL, API: p.API, KeyVariable: p.KeyVariable, Timeout: time.Duration(p.Timeout)}
	}
	for _, alias := range c.Aliases {
		m.Aliases[alias.Name] = alias.Model
	}
	for _, spec := range c.Models { // by field, so that a size in one file keeps the price in another
		before := m.Specs[spec.Name]
		m.Specs[spec.Name] = agents.ModelSpec{
			Context: cmp.Or(int64(spec.Context), before.Context), MaxOutput: cmp.Or(int64(spec.MaxOutput), before.MaxOutput),
			Price: cmp.Or((*agents.Price)(spec.Price), before.Price),
		}
	}
	return m
}
