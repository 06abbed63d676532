package claude

import (
	"github.com/tidwall/gjson"

	"coppice/agents/internal/chat"
)

const maxSearches = 3

// searchTool is the version that every model has. It takes one filter or the other.
func searchTool(s chat.Search) tool {
	if len(s.Allowed) > 0 {
		s.Blocked = nil
	}
	return tool{Type: "web_search_20250305", Name: "web_search", MaxUses: maxSearches, Allowed: s.Allowed, Blocked: s.Blocked}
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
