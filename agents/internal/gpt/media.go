package gpt

import (
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"

	"coppice/agents/internal/chat"
)

// resultItem keeps to plain text where it can, which is all that some servers of Responses take.
func resultItem(result chat.Block) responses.ResponseInputItemUnionParam {
	if len(result.Media) == 0 {
		return responses.ResponseInputItemParamOfFunctionCallOutput(resultText(result))
	}
	parts := responses.ResponseFunctionCallOutputItemListParam{{OfInputText: &responses.ResponseInputTextContentParam{Text: resultText(result)}}}
	for _, m := range result.Media {
		var part responses.ResponseFunctionCallOutputItemUnionParam
		if m.Type == chat.PDF {
			part.OfInputFile = &responses.ResponseInputFileContentParam{Filename: param.NewOpt("document.pdf"), FileData: param.NewOpt(m.URL())}
		} else {
			part.OfInputImage = &responses.ResponseInputImageContentParam{ImageURL: param.NewOpt(m.URL())}
		}
		parts = append(parts, part)
	}
	return responses.ResponseInputItemParamOfFunctionCallOutput(parts)
}

// imageParts returns a result's images for a user's message, the only one in which Chat Completions
// takes them. Few compatible servers take a PDF at all, so the model has only its text.
func imageParts(result chat.Block) (parts []openai.ChatCompletionContentPartUnionParam) {
	for _, m := range result.Media {
		if m.Type != chat.PDF {
			parts = append(parts, openai.TextContentPart("An image from the result of call "+result.ID+":"),
				openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: m.URL()}))
		}
	}
	return parts
}
