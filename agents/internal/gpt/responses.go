package gpt

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/responses"
	"github.com/tidwall/gjson"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/wire"
)

// Responses is a chat.Model that makes each request once. The server stores
// nothing, so each request holds the whole conversation, with its reasoning as it was given.
type Responses struct {
	wire.Link
	service responses.ResponseService
}

// NewResponses returns the model at the end of a link.
func NewResponses(l wire.Link) *Responses {
	return &Responses{Link: l, service: responses.NewResponseService(options(l)...)}
}

// Ask implements chat.Model.
func (m *Responses) Ask(ctx context.Context, r chat.Request) (chat.Entry, error) {
	var items []responses.ResponseOutputItemUnion
	var end responses.Response
	err := follow(ctx, m.Link, func(ctx context.Context, watch option.RequestOption) *ssestream.Stream[responses.ResponseStreamEventUnion] {
		return m.service.NewStreaming(ctx, m.params(r), watch)
	}, func(event responses.ResponseStreamEventUnion) (progress, error) {
		switch event.Type {
		case "response.output_item.done":
			items = append(items, event.Item)
		case "response.completed", "response.incomplete":
			end = event.Response
			return whole, nil
		case "response.failed":
			end = event.Response
			return partial, readRefusal(http.StatusOK, end.Error.RawJSON())
		case "error":
			return partial, readRefusal(http.StatusOK, event.RawJSON())
		}
		return partial, nil
	})
	if len(items) == 0 {
		items = end.Output
	}
	reply := m.entry(end, items)
	if r.Search != nil {
		addSources(&reply, items)
	}
	wire.MendIDs(reply.Blocks, r)
	return reply, err
}

// label is the Signature of a text or a call: what its item needs in order to be sent back.
type label struct {
	ID    string `json:"id,omitempty"`
	Phase string `json:"phase,omitempty"`
}

func (m *Responses) entry(end responses.Response, items []responses.ResponseOutputItemUnion) chat.Entry {
	u, cache := end.Usage, end.Usage.InputTokensDetails
	reply := m.Reply(chat.StopEnd, usage(u.InputTokens, cache.CachedTokens, cache.CacheWriteTokens, u.OutputTokens))
	if end.IncompleteDetails.Reason == "content_filter" {
		reply.Stop = chat.StopRefusal
	} else if end.Status == "incomplete" {
		reply.Stop = chat.StopCutOff
	}
	for _, item := range items {
		signature, _ := json.Marshal(label{item.ID, string(item.Phase)}) // text always encodes
		b := chat.Block{Type: chat.BlockText}
		switch {
		case item.Type == "reasoning" && (item.EncryptedContent != "" || len(item.Content) > 0): // an id alone leads nowhere
			b.Type, signature = chat.BlockThinking, []byte(item.RawJSON())
			for _, part := range item.Summary {
				b.Text += part.Text
			}
		case item.Type == "function_call":
			b = wire.Call(item.CallID, item.Name, gjson.Get(item.RawJSON(), "arguments").String())
		case item.Type == "message":
			for _, part := range item.Content {
				if b.Text += part.Text + part.Refusal; part.Type == "refusal" {
					reply.Stop = chat.StopRefusal
				}
			}
		default:
			continue
		}
		b.Signature = string(signature)
		reply.Blocks = append(reply.Blocks, b)
	}
	return reply
}

func (m *Responses) params(r chat.Request) responses.ResponseNewParams {
	p := responses.ResponseNewParams{Model: m.Model.ID, Store: param.NewOpt(false)}
	if !strings.HasPrefix(m.Model.ID, "gpt-4") { // those have no reasoning, and refuse to be asked for it
		p.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	if r.System != "" {
		p.Instructions = param.NewOpt(r.System)
	}
	if m.Model.MaxOutput > 0 {
		p.MaxOutputTokens = param.NewOpt(m.Model.MaxOutput)
	}
	if r.SharesPrefix() { // siblings have one prefix, and so should reach one cache
		p.PromptCacheKey = param.NewOpt(fmt.Sprintf("%.16x", sha256.Sum256([]byte(r.System))))
	}
	for _, def := range r.Tools {
		// Strict schemas would make every optional field required.
		tool := &responses.FunctionToolParam{Name: def.Name, Description: param.NewOpt(def.Description), Strict: param.NewOpt(false), Parameters: schema(def)}
		p.Tools = append(p.Tools, responses.ToolUnionParam{OfFunction: tool})
	}
	if r.NoCalls && len(p.Tools) > 0 {
		p.ToolChoice.OfToolChoiceMode = param.NewOpt(responses.ToolChoiceOptionsNone)
	}
	if r.Search != nil {
		addSearch(&p, *r.Search)
	}
	for _, message := range r.Messages {
		reasoned := slices.ContainsFunc(message.Blocks, chat.Block.IsThinking)
		for _, b := range message.Blocks {
			p.Input.OfInputItemList = append(p.Input.OfInputItemList, inputItem(b, message.FromModel, reasoned))
		}
	}
	return p
}

// inputItem gives an item its id only beside its reasoning, without which the API refuses that id.
func inputItem(b chat.Block, fromModel, reasoned bool) responses.ResponseInputItemUnionParam {
	if b.IsThinking() {
		return param.Override[responses.ResponseInputItemUnionParam](json.RawMessage(b.Signature))
	}
	var own label
	_ = json.Unmarshal([]byte(cmp.Or(b.Signature, "{}")), &own) // another API's block has none
	if !reasoned {
		own.ID = ""
	}
	switch {
	case b.Type == chat.BlockCall:
		item := responses.ResponseInputItemParamOfFunctionCall(string(b.Input), b.ID, wire.Name(b))
		if own.ID != "" {
			item.OfFunctionCall.ID = param.NewOpt(own.ID)
		}
		return item
	case b.Type == chat.BlockResult:
		item := resultItem(b)
		item.OfFunctionCallOutput.CallID = param.NewOpt(b.ID)
		return item
	case fromModel:
		said := &responses.ResponseOutputMessageParam{
			ID: own.ID, Phase: responses.ResponseOutputMessagePhase(own.Phase), Status: responses.ResponseOutputMessageStatusCompleted,
			Content: []responses.ResponseOutputMessageContentUnionParam{{OfOutputText: &responses.ResponseOutputTextParam{
				Text: b.Text, Annotations: []responses.ResponseOutputTextAnnotationUnionParam{},
			}}},
		}
		if own.ID == "" {
			said.SetExtraFields(map[string]any{"id": param.Omit})
		}
		return responses.ResponseInputItemUnionParam{OfOutputMessage: said}
	}
	return responses.ResponseInputItemParamOfMessage(b.Text, responses.EasyInputMessageRoleUser)
}
