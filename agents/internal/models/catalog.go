package models

import (
	"coppice/agents/internal/chat"
	"coppice/internal/lazy"
)

// tiers are the names by which agent types and the Agent tool ask for a size of model.
var tiers = map[string]struct{ anthropic, openAI string }{
	"haiku":  {"claude-haiku-5-5", "gpt-6-luna"},
	"sonnet": {"claude-sonnet-5-5", "gpt-6.2-sol"},
	"opus":   {"claude-opus-5-5", "gpt-6.2-astra"},
	"fable":  {"claude-fable-5-2", "gpt-6.2-astra"},
}

// Price is in US dollars for a million tokens.
type Price struct{ Input, Output, CacheRead, CacheWrite float64 }

// Traits is what is known of a model.
type Traits struct {
	// MaxOutput is zero where the server chooses.
	Window, MaxOutput int64
	AdaptiveThinking  bool

	price *Price
	// longPrice applies to a request with more than longPrompt tokens of input, if that is set.
	longPrice  Price
	longPrompt int64
}

// listed returns a price at which writing to the cache costs a quarter more than input.
func listed(input, output, cacheRead float64) *Price {
	return &Price{input, output, cacheRead, 1.25 * input}
}

func large(p *Price) Traits {
	return Traits{Window: 1_000_000, MaxOutput: 64_000, AdaptiveThinking: true, price: p}
}

func small(p *Price) Traits { return Traits{Window: 200_000, MaxOutput: 32_000, price: p} }

func gpt(input, output, cacheRead float64) Traits {
	return Traits{
		Window: 922_000, price: listed(input, output, cacheRead),
		longPrompt: 272_000, longPrice: *listed(2*input, 1.5*output, 2*cacheRead),
	}
}

// catalog has Anthropic's list prices. Those of Fable 5.2, Haiku 5.5's for cache
// reads and long prompts, and all of OpenAI's are as third parties quote them.
var catalog = map[string]Traits{
	"anthropic/claude-fable-5-2":  large(listed(8, 40, 0.20)),
	"anthropic/claude-fable-5-1":  large(listed(10, 50, 0.25)),
	"anthropic/claude-fable-5":    large(listed(10, 50, 1)),
	"anthropic/claude-opus-5-5":   large(listed(4, 20, 0.20)),
	"anthropic/claude-opus-5":     large(listed(5, 25, 0.50)),
	"anthropic/claude-opus-4-8":   large(listed(5, 25, 0.50)),
	"anthropic/claude-opus-4-7":   large(listed(5, 25, 0.50)),
	"anthropic/claude-opus-4-6":   large(listed(5, 25, 0.50)),
	"anthropic/claude-opus-4-5":   small(listed(5, 25, 0.50)),
	"anthropic/claude-sonnet-5-5": large(listed(2, 10, 0.20)),
	"anthropic/claude-sonnet-5":   large(listed(2, 10, 0.20)),
	"anthropic/claude-sonnet-4-6": large(listed(3, 15, 0.30)),
	"anthropic/claude-sonnet-4-5": small(listed(3, 15, 0.30)),
	"anthropic/claude-haiku-4-5":  small(listed(1, 5, 0.10)),
	"anthropic/claude-haiku-5-5": {
		Window: 1_000_000, MaxOutput: 64_000, AdaptiveThinking: true,
		price: listed(0.10, 0.50, 0.01), longPrompt: 100_000, longPrice: *listed(0.50, 2.50, 0.05),
	},

	"openai/gpt-6.2-astra": gpt(8, 40, 0.40),
	"openai/gpt-6.2-sol":   gpt(2, 10, 0.10),
	"openai/gpt-6.1-sol":   gpt(2, 10, 0.10),
	"openai/gpt-6.1-terra": gpt(1, 5, 0.05),
	"openai/gpt-6-astra":   gpt(10, 50, 1),
	"openai/gpt-6-sol":     gpt(2, 10, 0.20),
	"openai/gpt-6-luna":    gpt(0.10, 0.50, 0.01),
}

var dateSuffix = lazy.Regexp(`-\d{4}-?\d\d-?\d\d$`)

func lookUp(provider, id string) (Traits, bool) {
	known, ok := catalog[provider+"/"+dateSuffix().ReplaceAllString(id, "")]
	return known, ok
}

// Priced returns u with its cost.
func (t Traits) Priced(u chat.Usage) chat.Usage {
	if t.price == nil {
		u.Unpriced = u != chat.Usage{}
		return u
	}
	p := *t.price
	if t.longPrompt > 0 && u.InputTokens+u.CacheReadTokens+u.CacheWriteTokens > t.longPrompt {
		p = t.longPrice
	}
	u.CostUSD = (p.Input*float64(u.InputTokens) + p.CacheWrite*float64(u.CacheWriteTokens) +
		p.CacheRead*float64(u.CacheReadTokens) + p.Output*float64(u.OutputTokens)) / 1e6
	return u
}
