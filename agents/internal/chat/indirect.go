package chat

import "encoding/json"

// UseTool is the one tool through which a model reaches those that it was not told of in full.
const UseTool = "UseTool"

// Indirect is the input of UseTool.
type Indirect struct {
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`
}

// Direct returns the call that b stands for, which is b itself unless it gives UseTool an input to pass on.
func (b Block) Direct() Block {
	var in Indirect
	if b.Name != UseTool || json.Unmarshal(b.Input, &in) != nil || in.Name == "" || in.Input == nil || string(in.Input) == "null" {
		return b
	}
	// Some models write an object as a string. The tool judges whatever else this is.
	var quoted string
	if json.Unmarshal(in.Input, &quoted) == nil && json.Valid([]byte(quoted)) {
		in.Input = json.RawMessage(quoted)
	}
	b.Name, b.Input = in.Name, in.Input
	return b
}
