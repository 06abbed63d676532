package claude

import (
	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/tidwall/gjson"

	"coppice/agents/internal/chat"
)

const maxSearches = 3

// searchTool is the version that every model has. It takes one filter or the other.
func searchTool(s chat.Search) anthropic.ToolUnionParam {
	search := &anthropic.WebSearchTool20250305Param{MaxUses: anthropic.Int(maxSearches)}
	if len(s.Allowed) > 0 {
		search.AllowedDomains = s.Allowed
	} else if len(s.Blocked) > 0 {
		search.BlockedDomains = s.Blocked
	}
	return anthropic.ToolUnionParam{OfWebSearchTool20250305: search}
}

// sources reads a search's result, which is a list of pages or one error.
func sources(result string) (blocks []chat.Block) {
	for _, found := range gjson.Get(result, "content").Array() {
		code := found.Get("error_code")
		blocks = append(blocks, chat.Block{
			Type: chat.BlockSource, Name: found.Get("title").String(), Text: found.Get("url").String() + code.String(), Failed: code.Exists(),
		})
	}
	return blocks
}
