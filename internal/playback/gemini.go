package playback

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// gemini is streamGenerateContent, as far as Gemini CLI needs it. It checks little, and does not keep the model's name.
var gemini = protocol{"gemini", readGemini, stream.playGemini, writeGeminiError, "the input token count (%d) exceeds the maximum (%d)"}

type geminiContent struct {
	Role  string
	Parts []struct {
		Text                           string
		FunctionCall, FunctionResponse *struct {
			Name           string
			Args, Response json.RawMessage
		}
	}
}

func (c geminiContent) blocks() (blocks []block) {
	for _, part := range c.Parts {
		switch {
		case part.FunctionCall != nil:
			blocks = append(blocks, block{Type: "tool_use", Name: part.FunctionCall.Name, Input: part.FunctionCall.Args})
		case part.FunctionResponse != nil:
			blocks = append(blocks, block{Type: "tool_result", Text: string(part.FunctionResponse.Response)})
		default:
			blocks = append(blocks, block{Type: "text", Text: part.Text})
		}
	}
	return blocks
}

func readGemini(body *json.Decoder) (p prompt, err error) {
	var r struct {
		Contents          []geminiContent
		SystemInstruction geminiContent
		Tools             []struct{ FunctionDeclarations []block }
	}
	if err := body.Decode(&r); err != nil {
		return p, err
	}
	if len(r.Contents) == 0 {
		return p, errors.New("contents is not specified")
	}
	p.System = r.SystemInstruction.blocks()
	for _, tool := range r.Tools {
		p.Tools = append(p.Tools, tool.FunctionDeclarations...)
	}
	for _, c := range r.Contents {
		p.add(strings.Replace(c.Role, "model", "assistant", 1), c.blocks()...)
	}
	return p, nil
}

func (s stream) playGemini(_ context.Context, _ prompt, reply Reply) {
	var parts []string
	if reply.Text != "" {
		parts = append(parts, fmt.Sprintf(`{"text":%s}`, quote(reply.Text)))
	}
	for _, call := range reply.Calls {
		parts = append(parts, fmt.Sprintf(`{"functionCall":{"name":%s,"args":%s}}`, quote(call.Name), cmp.Or(call.Input, "{}")))
	}
	u := reply.Usage
	s.write(fmt.Sprintf(`data: {"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}],`+
		`"usageMetadata":{"promptTokenCount":%d,"cachedContentTokenCount":%d,"candidatesTokenCount":%d,"totalTokenCount":%d}}`,
		strings.Join(parts, ","), u.allInput(), u.CacheReadTokens, u.OutputTokens, u.allInput()+u.OutputTokens))
}

func writeGeminiError(w http.ResponseWriter, status int, _, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"error":{"code":%d,"message":%s}}`, status, quote(message))
}

// GeminiEnv returns the variables that point Gemini CLI at the server.
func (s *Server) GeminiEnv() []string {
	return []string{"GOOGLE_GEMINI_BASE_URL=" + s.url, "GEMINI_API_KEY=" + key}
}
