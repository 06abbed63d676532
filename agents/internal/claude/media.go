package claude

import (
	"github.com/anthropics/anthropic-sdk-go/v2"

	"coppice/agents/internal/chat"
)

func resultParam(b chat.Block) anthropic.ContentBlockParamUnion {
	result := anthropic.NewToolResultBlock(b.ID, b.Text, b.Failed)
	for _, m := range b.Media {
		var part anthropic.ToolResultBlockParamContentUnion
		if m.Type == chat.PDF {
			part.OfDocument = anthropic.NewDocumentBlock(anthropic.Base64PDFSourceParam{Data: m.Base64()}).OfDocument
		} else {
			part.OfImage = anthropic.NewImageBlockBase64(m.Type, m.Base64()).OfImage
		}
		result.OfToolResult.Content = append(result.OfToolResult.Content, part)
	}
	return result
}
