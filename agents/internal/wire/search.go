package wire

import "coppice/agents/internal/chat"

// searchUSD is what Anthropic and OpenAI charge for one search, beside its tokens.
const searchUSD = 0.01

// ChargeSearches adds their fee to a reply that costs anything.
func ChargeSearches(reply *chat.Entry, count int64) {
	if reply.Usage.CostUSD > 0 {
		reply.Usage.CostUSD += float64(count) * searchUSD
	}
}
