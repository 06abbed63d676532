package claude

import (
	"encoding/json"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/models"
	"coppice/agents/internal/wire"
)

func TestBodyIsWhatTheSDKWouldSend(t *testing.T) {
	t.Parallel()
	model := New(wire.Link{Model: models.Model{ID: "m", Traits: models.Traits{MaxOutput: 9, AdaptiveThinking: true}}})
	got, err := model.body(chat.Request{
		System: "Be good.", NoCalls: true, Search: &chat.Search{Allowed: []string{"a.test"}, Blocked: []string{"b.test"}},
		Tools: []chat.ToolDef{{Name: "Read", Description: "Reads.", Schema: json.RawMessage(`{"type":"object"}`)}},
		Messages: []chat.Message{
			{FromModel: true, Blocks: []chat.Block{
				{Type: chat.BlockThinking, Signature: "signed"}, {Type: chat.BlockRedacted, Signature: "sealed"},
				{Type: chat.BlockText, Text: "Looking."}, {Type: chat.BlockCall, ID: "one", Name: "Read", Input: json.RawMessage("{}")},
			}},
			{Blocks: []chat.Block{{
				Type: chat.BlockResult, ID: "one", Text: "Seen.", Failed: true,
				Media: []chat.Media{{Type: "image/png", Data: []byte("png")}, {Type: chat.PDF, Data: []byte("pdf")}},
			}}},
		},
	})
	if err != nil {
		t.Fatal(err)
	}

	mark, result := anthropic.NewCacheControlEphemeralParam(), anthropic.NewToolResultBlock("one", "Seen.", true)
	result.OfToolResult.CacheControl = mark
	result.OfToolResult.Content = append(result.OfToolResult.Content,
		anthropic.ToolResultBlockParamContentUnion{OfImage: anthropic.NewImageBlockBase64("image/png", "cG5n").OfImage},
		anthropic.ToolResultBlockParamContentUnion{OfDocument: anthropic.NewDocumentBlock(anthropic.Base64PDFSourceParam{Data: "cGRm"}).OfDocument})
	params := anthropic.MessageNewParams{
		Model: "m", MaxTokens: 9, System: []anthropic.TextBlockParam{{Text: "Be good.", CacheControl: mark}},
		Tools: []anthropic.ToolUnionParam{
			{OfTool: &anthropic.ToolParam{Name: "Read", Description: anthropic.String("Reads."), InputSchema: anthropic.ToolInputSchemaParam{Type: "object"}}},
			{OfWebSearchTool20250305: &anthropic.WebSearchTool20250305Param{MaxUses: anthropic.Int(maxSearches), AllowedDomains: []string{"a.test"}}},
		},
		Messages: []anthropic.MessageParam{
			anthropic.NewAssistantMessage(anthropic.NewThinkingBlock("signed", ""), anthropic.NewRedactedThinkingBlock("sealed"),
				anthropic.NewTextBlock("Looking."), anthropic.NewToolUseBlock("one", json.RawMessage("{}"), "Read")),
			anthropic.NewUserMessage(result),
		},
	}
	params.Thinking.OfAdaptive, params.ToolChoice.OfNone = &anthropic.ThinkingConfigAdaptiveParam{}, new(anthropic.NewToolChoiceNoneParam())
	want, err := json.Marshal(params)
	if diff := cmp.Diff(gjson.ParseBytes(want).Value(), gjson.ParseBytes(got).Value()); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
