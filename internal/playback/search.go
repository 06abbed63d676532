package playback

import (
	"fmt"
	"strings"
)

// Page is what the provider's own web search found.
type Page struct {
	Title string `yaml:"title"`
	URL   string `yaml:"url"`
}

// searchBlocks returns the search and its result, for Messages.
func (r Reply) searchBlocks() []streamedBlock {
	if r.Found == nil {
		return nil
	}
	return []streamedBlock{
		{`{"type":"server_tool_use","id":"srvtoolu_1","name":"web_search","input":{}}`, deltas("input_json_delta", "partial_json", `{"query":"q"}`)},
		{start: `{"type":"web_search_tool_result","tool_use_id":"srvtoolu_1","content":` + r.pages(`"type":"web_search_result","encrypted_content":"x"`) + "}"},
	}
}

// pages returns a list in which each page has the common fields.
func (r Reply) pages(common string) string {
	pages := make([]string, len(r.Found))
	for i, page := range r.Found {
		pages[i] = fmt.Sprintf(`{%s,"title":%s,"url":%s}`, common, quote(page.Title), quote(page.URL))
	}
	return "[" + strings.Join(pages, ",") + "]"
}
