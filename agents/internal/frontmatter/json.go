package frontmatter

import (
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v3"

	"coppice/internal/yamlfile"
)

// JSON returns a nested field, which must be valid YAML, or nil if it has no value.
func (d *Document) JSON(key string) json.RawMessage {
	f, ok := d.fields[key]
	if !ok {
		return nil
	}
	// yamlfile bounds aliases and explains slips. The padding keeps its line numbers true.
	source := []byte(strings.Repeat("\n", f.line-1) + f.source())
	if _, err := yamlfile.Parse(d.name, source, maxBytes); err != nil {
		d.mistakes = append(d.mistakes, err)
		return nil
	}
	var header map[string]jsonValue
	if err := yaml.Unmarshal(source, &header); err != nil {
		d.Reject(key, strings.Join(strings.Fields(err.Error()), " "))
		return nil
	}
	return header["key"].RawMessage
}

type jsonValue struct{ json.RawMessage }

func (v *jsonValue) UnmarshalYAML(n *yaml.Node) (err error) {
	switch {
	case n.Kind == yaml.MappingNode:
		v.RawMessage, err = convert[map[string]jsonValue](n)
	case n.Kind == yaml.SequenceNode:
		v.RawMessage, err = convert[[]jsonValue](n)
	case n.Tag == "!!bool":
		v.RawMessage, err = convert[bool](n)
	case (n.Tag == "!!int" || n.Tag == "!!float") && json.Valid([]byte(n.Value)):
		v.RawMessage = json.RawMessage(n.Value)
	default:
		v.RawMessage, err = json.Marshal(n.Value)
	}
	return err
}

func convert[T any](n *yaml.Node) (json.RawMessage, error) {
	var value T
	if err := n.Decode(&value); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}
