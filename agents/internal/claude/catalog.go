package claude

import (
	"fmt"
	"regexp"
	"strings"

	"coppice/agents/internal/chat"
)

var aliases = map[string]string{
	"sonnet": "claude-sonnet-5-5",
	"opus":   "claude-opus-5-5",
	"haiku":  "claude-haiku-5-5",
	"fable":  "claude-fable-5-2",
}

// Resolve returns the id for an alias, an id or anthropic/id.
func Resolve(name string) (string, error) {
	id, prefixed := strings.CutPrefix(name, "anthropic/")
	if aliased, ok := aliases[id]; ok {
		return aliased, nil
	}
	bareWord := !prefixed && !strings.ContainsAny(id, "-./:")
	if id == "" || bareWord {
		return "", fmt.Errorf("unknown model %q: use sonnet, opus, haiku, fable or a full model id", name)
	}
	return id, nil
}

// price is in US dollars for a million tokens.
type price struct{ input, output, cacheRead float64 }

// cacheWriteFactor times the input price buys five minutes in the cache.
const cacheWriteFactor = 1.25

// traits is what is known of a model.
type traits struct {
	window, maxOutput int64
	adaptiveThinking  bool
	price             price
	// longPrice, if set, applies to a request with more than longPrompt tokens of input.
	longPrice price
}

const longPrompt = 100_000

func large(p price) traits {
	return traits{window: 1_000_000, maxOutput: 64_000, adaptiveThinking: true, price: p}
}

func small(p price) traits { return traits{window: 200_000, maxOutput: 32_000, price: p} }

// catalog has Anthropic's list prices. Those of Fable 5.2, and Haiku 5.5's for
// cache reads and long prompts, are as third parties quote them.
var catalog = map[string]traits{
	"claude-fable-5-2":  large(price{8, 40, 0.20}),
	"claude-fable-5-1":  large(price{10, 50, 0.25}),
	"claude-fable-5":    large(price{10, 50, 1}),
	"claude-opus-5-5":   large(price{4, 20, 0.20}),
	"claude-opus-5":     large(price{5, 25, 0.50}),
	"claude-opus-4-8":   large(price{5, 25, 0.50}),
	"claude-opus-4-7":   large(price{5, 25, 0.50}),
	"claude-opus-4-6":   large(price{5, 25, 0.50}),
	"claude-opus-4-5":   small(price{5, 25, 0.50}),
	"claude-sonnet-5-5": large(price{2, 10, 0.20}),
	"claude-sonnet-5":   large(price{2, 10, 0.20}),
	"claude-sonnet-4-6": large(price{3, 15, 0.30}),
	"claude-sonnet-4-5": small(price{3, 15, 0.30}),
	"claude-haiku-4-5":  small(price{1, 5, 0.10}),
	"claude-haiku-5-5": {
		window: 1_000_000, maxOutput: 64_000, adaptiveThinking: true,
		price: price{0.10, 0.50, 0.01}, longPrice: price{0.50, 2.50, 0.05},
	},
}

var dateSuffix = regexp.MustCompile(`-\d{8}$`)

// lookUp assumes little of a model that is not in the catalog, and no price.
func lookUp(id string) traits {
	if known, ok := catalog[dateSuffix.ReplaceAllString(id, "")]; ok {
		return known
	}
	return small(price{})
}

func (t traits) priced(u chat.Usage) chat.Usage {
	p := t.price
	if t.longPrice != (price{}) && u.InputTokens+u.CacheReadTokens+u.CacheWriteTokens > longPrompt {
		p = t.longPrice
	}
	u.Unpriced = p == price{} && u != chat.Usage{}
	u.CostUSD = (p.input*(float64(u.InputTokens)+cacheWriteFactor*float64(u.CacheWriteTokens)) +
		p.cacheRead*float64(u.CacheReadTokens) + p.output*float64(u.OutputTokens)) / 1e6
	return u
}
