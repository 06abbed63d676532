package gpt

import (
	"github.com/openai/openai-go/v3/responses"
	"github.com/tidwall/gjson"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/wire"
)

func addSearch(p *responses.ResponseNewParams, s chat.Search) {
	search := responses.ToolParamOfWebSearch(responses.WebSearchToolTypeWebSearch)
	if len(s.Allowed) > 0 {
		search.OfWebSearch.Filters.AllowedDomains = s.Allowed
	}
	p.Tools, p.Include = append(p.Tools, search), append(p.Include, responses.ResponseIncludableWebSearchCallActionSources)
}

// addSources puts the cited pages first, since only they have titles.
func addSources(reply *chat.Entry, items []responses.ResponseOutputItemUnion) {
	for _, path := range []string{"content.#.annotations|@flatten", "action.sources"} {
		for _, item := range items {
			for _, page := range gjson.Get(item.RawJSON(), path).Array() {
				reply.Blocks = append(reply.Blocks, chat.Block{Type: chat.BlockSource, Name: page.Get("title").String(), Text: page.Get("url").String()})
			}
		}
	}
	for _, item := range items {
		if action := item.Action.Type; item.Type == "web_search_call" && action != "open_page" && action != "find_in_page" {
			wire.ChargeSearches(reply, 1)
		}
	}
}
