package history

import (
	"slices"

	"coppice/agents/internal/chat"
)

// What one request may carry stays well below Anthropic's 32 MB, after base64, and 100 images.
const (
	maxMediaBytes = 16 << 20
	maxMediaCount = 80
)

// MediaOverflows reports whether the conversation has more images and documents than a request should hold.
func (h *History) MediaOverflows() bool {
	var count, size int
	for _, e := range h.live {
		for _, m := range e.Media {
			count, size = count+1, size+len(m.Data)
		}
	}
	return count > maxMediaCount || size > maxMediaBytes
}

// HasNewMedia reports whether there are media that no model has answered yet.
func (h *History) HasNewMedia() bool {
	_, after := h.lastTurn()
	return slices.ContainsFunc(after, func(e chat.Entry) bool { return len(e.Media) > 0 })
}

// withdrawNewMedia leaves the earlier ones, to which the model's thinking is bound.
func (h *History) withdrawNewMedia() {
	_, after := h.lastTurn()
	for i := range after {
		after[i].Media = nil
	}
}
