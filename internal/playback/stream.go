package playback

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"time"
)

const (
	pingInterval = 10 * time.Millisecond
	runesInDelta = 200
)

// stream writes server-sent events.
type stream struct{ w http.ResponseWriter }

// send writes one event. Its other fields are JSON members, each led by a comma.
func (s stream) send(event, fields string) {
	s.write(fmt.Sprintf("event: %s\ndata: {\"type\":%q%s}", event, event, fields))
}

func (s stream) write(lines string) {
	fmt.Fprint(s.w, lines, "\n\n")
	_ = http.NewResponseController(s.w).Flush() // a client that has left needs no more
}

func (s stream) ping(ctx context.Context, length time.Duration, lines string) {
	for end := time.Now().Add(length); time.Now().Before(end) && ctx.Err() == nil; time.Sleep(pingInterval) {
		s.write(lines)
	}
}

func (s stream) play(ctx context.Context, p prompt, reply Reply) {
	blocks := reply.blocks(p)
	usage := reply.Usage
	s.send("message_start", fmt.Sprintf(`,"message":{"id":"msg_%s","type":"message","role":"assistant","model":%s,"content":[],`+
		`"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,"output_tokens":1}}`,
		rand.Text(), quote(p.Model), usage.InputTokens, usage.CacheReadTokens, usage.CacheWriteTokens))
	s.ping(ctx, reply.PingFor, "event: ping\ndata: {\"type\":\"ping\"}")
	for i, b := range blocks {
		s.send("content_block_start", fmt.Sprintf(`,"index":%d,"content_block":%s`, i, b.start))
		for _, delta := range b.deltas {
			s.send("content_block_delta", fmt.Sprintf(`,"index":%d,"delta":%s`, i, delta))
		}
		s.send("content_block_stop", fmt.Sprintf(`,"index":%d`, i))
	}
	switch {
	case reply.Stall:
		<-ctx.Done()
	case reply.StreamError != "":
		s.send("error", fmt.Sprintf(`,"error":{"type":%s,"message":"played back"}`, quote(reply.StreamError)))
	case !reply.EarlyEnd:
		s.send("message_delta", fmt.Sprintf(`,"delta":{"stop_reason":%s},"usage":{"output_tokens":%d,"server_tool_use":{"web_search_requests":%d}}`,
			quote(reply.stop()), usage.OutputTokens, min(len(reply.Found), 1)))
		s.send("message_stop", "")
	}
}

// streamedBlock is a content block as JSON: its empty form, and what fills it.
type streamedBlock struct {
	start  string
	deltas []string
}

func (r Reply) blocks(p prompt) []streamedBlock {
	var blocks []streamedBlock
	if r.Thinking != "" {
		blocks = append(blocks, streamedBlock{`{"type":"thinking","thinking":"","signature":""}`, slices.Concat(
			deltas("thinking_delta", "thinking", r.Thinking),
			deltas("signature_delta", "signature", p.sign(len(p.Messages), r.Thinking)))})
	}
	if r.Redacted {
		blocks = append(blocks, streamedBlock{start: fmt.Sprintf(`{"type":"redacted_thinking","data":%q}`, p.sign(len(p.Messages), ""))})
	}
	blocks = append(blocks, r.searchBlocks()...)
	if r.Text != "" {
		blocks = append(blocks, streamedBlock{`{"type":"text","text":""}`, deltas("text_delta", "text", r.Text)})
	}
	for _, call := range r.Calls {
		start := fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%s,"input":{}}`, quote(call.id("toolu_")), quote(call.Name))
		blocks = append(blocks, streamedBlock{start, deltas("input_json_delta", "partial_json", string(call.Input))})
	}
	return blocks
}

func deltas(kind, field, text string) []string {
	var all []string
	for _, piece := range pieces(text) {
		all = append(all, fmt.Sprintf(`{"type":%q,%q:%s}`, kind, field, piece))
	}
	return all
}

// pieces cuts text into JSON strings.
func pieces(text string) (all [][]byte) {
	for piece := range slices.Chunk([]rune(text), runesInDelta) {
		all = append(all, quote(string(piece)))
	}
	return all
}

func (c Call) id(prefix string) string {
	if c.ID != nil {
		return *c.ID
	}
	return prefix + rand.Text()
}

func (r Reply) stop() string {
	if len(r.Calls) > 0 {
		return cmp.Or(r.Stop, "tool_use")
	}
	return cmp.Or(r.Stop, "end_turn")
}

func (r Reply) tokens() int64 {
	size := len(r.Thinking) + len(r.Text)
	for _, call := range r.Calls {
		size += len(call.Name) + len(call.Input)
	}
	return int64(size/bytesPerToken + 1)
}
