package gpt

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/shared"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/wire"
)

// Completions is a chat.Model that makes each request once. It sends only what all compatible servers take.
type Completions struct {
	wire.Link
	service openai.ChatCompletionService
}

// NewCompletions returns the model at the end of a link.
func NewCompletions(l wire.Link) *Completions {
	return &Completions{Link: l, service: openai.NewChatCompletionService(options(l)...)}
}

// Ask implements chat.Model.
func (m *Completions) Ask(ctx context.Context, r chat.Request) (chat.Entry, error) {
	var got completion
	params := m.params(r)
	err := follow(ctx, m.Link, func(ctx context.Context, watch option.RequestOption) *ssestream.Stream[openai.ChatCompletionChunk] {
		return m.service.NewStreaming(ctx, params, watch)
	}, got.take)
	reply := m.Reply(got.stop(), got.usage)
	reply.Blocks = got.blocks()
	if err == nil && got.usage == (chat.Usage{}) {
		// A server that counts nothing must not escape compaction and the budget.
		estimate := m.Reply(reply.Stop, chat.Usage{InputTokens: estimateTokens(r) + mediaTokens(r), OutputTokens: estimateTokens(reply.Blocks)})
		reply.Usage, reply.ContextTokens = estimate.Usage, estimate.ContextTokens
	}
	wire.MendIDs(reply.Blocks, r)
	return reply, err
}

func mediaTokens(r chat.Request) (tokens int64) {
	for _, message := range r.Messages {
		for _, b := range message.Blocks {
			for _, m := range b.Media {
				tokens += m.Tokens
			}
		}
	}
	return tokens
}

func estimateTokens[T any](value T) int64 {
	encoded, _ := json.Marshal(value) // it has been sent or received
	return int64(len(encoded) / 4)
}

func (m *Completions) params(r chat.Request) openai.ChatCompletionNewParams {
	p := openai.ChatCompletionNewParams{Model: m.Model.ID}
	p.StreamOptions.IncludeUsage = param.NewOpt(true)
	if m.Model.MaxOutput > 0 {
		p.MaxTokens = param.NewOpt(m.Model.MaxOutput) // Ollama does not know the newer name
	}
	if r.System != "" {
		p.Messages = append(p.Messages, openai.SystemMessage(r.System))
	}
	for _, def := range r.Tools {
		p.Tools = append(p.Tools, openai.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{
			Name: def.Name, Description: param.NewOpt(def.Description), Parameters: schema(def),
		}))
	}
	if r.NoCalls && len(p.Tools) > 0 {
		p.ToolChoice.OfAuto = param.NewOpt("none")
	}
	for _, message := range r.Messages {
		if message.FromModel {
			p.Messages = append(p.Messages, assistantMessage(message.Blocks))
		} else {
			p.Messages = append(p.Messages, userMessages(message.Blocks)...)
		}
	}
	return p
}

// userMessages joins the texts, since many models' templates require roles to alternate.
func userMessages(blocks []chat.Block) (messages []openai.ChatCompletionMessageParamUnion) {
	var texts []string
	var images []openai.ChatCompletionContentPartUnionParam
	for _, b := range blocks {
		if b.Type == chat.BlockResult {
			messages = append(messages, openai.ToolMessage(resultText(b), b.ID))
			images = append(images, imageParts(b)...)
		} else {
			texts = append(texts, b.Text)
		}
	}
	switch text := strings.Join(texts, "\n\n"); {
	case len(images) > 0 && len(texts) > 0:
		return append(messages, openai.UserMessage(append(images, openai.TextContentPart(text))))
	case len(images) > 0:
		return append(messages, openai.UserMessage(images))
	case len(texts) > 0:
		return append(messages, openai.UserMessage(text))
	}
	return messages
}

func assistantMessage(blocks []chat.Block) openai.ChatCompletionMessageParamUnion {
	var message openai.ChatCompletionAssistantMessageParam
	var kept reasoning
	var text strings.Builder
	for _, b := range blocks {
		switch b.Type {
		case chat.BlockThinking:
			_ = json.Unmarshal([]byte(cmp.Or(b.Signature, "{}")), &kept) // completion.blocks wrote it
			message.SetExtraFields(kept.fields(b.Text))
		case chat.BlockCall:
			call := &openai.ChatCompletionMessageFunctionToolCallParam{ID: b.ID}
			call.Function.Name, call.Function.Arguments = wire.Name(b), string(b.Input)
			if extra, ok := kept.OfCalls[len(message.ToolCalls)]; ok {
				call.SetExtraFields(map[string]any{"extra_content": extra})
			}
			message.ToolCalls = append(message.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: call})
		default:
			text.WriteString(b.Text)
		}
	}
	if text.Len() > 0 {
		message.Content.OfString = param.NewOpt(text.String())
	}
	return openai.ChatCompletionMessageParamUnion{OfAssistant: &message}
}
