package playback

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Script picks replies from the request alone, so it serves agents that run
// side by side, retry, or resume after a crash.
type Script []Part

// Part is what one agent says.
type Part struct {
	// When is a substring of Request.FirstText. The first part that matches is played.
	When  string  `yaml:"when"`
	Turns []Reply `yaml:"turns"`
	// Told, if set, must be somewhere in the request too.
	Told string `yaml:"told"`
	// Reflection answers a request that forbids calls, which is no turn.
	Reflection Reply `yaml:"reflection"`
}

// ParseScript reads a script in YAML or JSON.
func ParseScript(data []byte) (Script, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	var script Script
	if err := decoder.Decode(&script); err != nil {
		return nil, fmt.Errorf("parse playback script: %w", err)
	}
	return script, nil
}

// Reply returns the turn that r asks for. A request that the script does not foresee is refused.
func (s Script) Reply(r Request) Reply {
	for _, part := range s {
		if !strings.Contains(r.FirstText, part.When) || !bytes.Contains(r.Body, []byte(part.Told)) {
			continue
		}
		if r.ForbidsCalls() {
			return part.Reflection
		}
		if r.Turn >= len(part.Turns) {
			return Reply{refusal: fmt.Sprintf("the script for %q has ended; it was last told %q", part.When, r.LastText)}
		}
		return part.Turns[r.Turn]
	}
	return Reply{refusal: fmt.Sprintf("the script has no part for %q", r.FirstText)}
}

// ForbidsCalls reports whether the request's tool_choice is none, as any of the APIs writes that.
func (r Request) ForbidsCalls() bool {
	var body struct {
		Choice json.RawMessage `json:"tool_choice"`
	}
	return json.Unmarshal(r.Body, &body) == nil && (string(body.Choice) == `"none"` || string(body.Choice) == `{"type":"none"}`)
}

// UnmarshalYAML takes a string as JSON text, and converts anything else.
func (j *JSON) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*j = JSON(node.Value)
		return nil
	}
	converted, err := toJSON(node)
	*j = JSON(converted)
	return err
}

func toJSON(node *yaml.Node) (json.RawMessage, error) {
	children := make([]json.RawMessage, len(node.Content))
	for i, child := range node.Content {
		var err error
		if children[i], err = toJSON(child); err != nil {
			return nil, err
		}
	}
	switch {
	case node.Kind == yaml.AliasNode:
		return toJSON(node.Alias)
	case node.Kind == yaml.SequenceNode:
		return json.Marshal(children)
	case node.Kind == yaml.MappingNode:
		object := map[string]json.RawMessage{}
		for i := 0; i < len(children); i += 2 {
			object[node.Content[i].Value] = children[i+1]
		}
		return json.Marshal(object)
	case node.ShortTag() != "!!str" && json.Valid([]byte(node.Value)):
		return json.RawMessage(node.Value), nil
	}
	return quote(node.Value), nil
}
