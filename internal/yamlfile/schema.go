package yamlfile

import (
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"
)

// Schema returns the JSON Schema of the files that read accepts. It hands read a scalar, a
// list and a map at every place, and notes how each is asked for, so a reader's new key is
// in the schema at once. What a reader checks by itself, such as which keys go together, is not.
func Schema(name string, read func(*File)) *jsonschema.Schema {
	return place{name, read, func(n *yaml.Node) *yaml.Node { return n }}.schema(true)
}

// Document returns a schema as the text of a file.
func Document(title string, s *jsonschema.Schema) []byte {
	s.Schema, s.Title = "http://json-schema.org/draft-07/schema#", title // the draft that every editor knows
	text, _ := json.MarshalIndent(s, "", "  ")                           // what Schema makes has an encoding
	return append(text, '\n')
}

// probe holds how a reader asked for one node.
type probe struct {
	node    *yaml.Node
	refused bool // for being of the wrong kind
	scalar  *jsonschema.Schema
	keys    []string
	// These are set by Value's methods List, Named and JSON.
	listed, named, free bool
}

// note records how v is read, if it is being probed.
func (v Value) note(record func(*probe)) {
	if p := v.file.probe; p != nil && p.node == v.node {
		record(p)
	}
}

// knows keeps a map's first reading. A second is a reader's way out when the map is empty.
func (p *probe) knows(keys []string) {
	if p.keys == nil {
		p.keys = keys
	}
}

func refuse(p *probe) { p.refused = true }

// anyScalar never replaces a narrower reading.
func anyScalar(p *probe) {
	if p.scalar == nil {
		p.scalar = &jsonschema.Schema{Types: []string{"string", "number", "boolean"}}
	}
}

func choiceSchema(choices []string) *jsonschema.Schema {
	s := &jsonschema.Schema{}
	for _, choice := range choices {
		if s.Enum = append(s.Enum, choice); choice == "true" || choice == "false" {
			s.Enum = append(s.Enum, choice == "true")
		}
	}
	return s
}

func intSchema(least, most int) *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"integer"}, Minimum: new(float64(least)), Maximum: new(float64(most))}
}

func amountSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"number"}, Minimum: new(0.0)}
}

func durationSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"string"}, Pattern: `^ *([0-9.]+ *(ns|us|µs|ms|s|m|h|d|w) *)+$`}
}

// place is a position in a document.
type place struct {
	name string
	read func(*File)
	// around returns a document that has a node at the place.
	around func(*yaml.Node) *yaml.Node
}

func (at place) try(node *yaml.Node) probe {
	p := &probe{node: node}
	at.read(&File{name: at.name, root: at.around(node), probe: p})
	if p.refused {
		return probe{}
	}
	return *p
}

func (at place) within(parent func(*yaml.Node) *yaml.Node) place {
	return place{at.name, at.read, func(n *yaml.Node) *yaml.Node { return at.around(parent(n)) }}
}

func (at place) schema(mayBeList bool) *jsonschema.Schema {
	var forms []*jsonschema.Schema
	if s := at.try(scalarNode("2")).scalar; s != nil {
		forms = append(forms, s)
	}
	if s := at.mapSchema(); s != nil {
		forms = append(forms, s)
	}
	if mayBeList && at.try(listNode(scalarNode("2"))).listed {
		forms = append(forms, &jsonschema.Schema{Types: []string{"array"}, Items: at.within(listNode).schema(false)})
	}
	if len(forms) == 0 {
		return &jsonschema.Schema{}
	}
	// A key with nothing after its colon sets nothing.
	if first := forms[0]; first.Enum != nil {
		first.Enum = append(first.Enum, nil)
	} else {
		first.Types = append(first.Types, "null")
	}
	if len(forms) == 1 {
		return forms[0]
	}
	return &jsonschema.Schema{AnyOf: forms}
}

func (at place) mapSchema() *jsonschema.Schema {
	s := &jsonschema.Schema{Types: []string{"object"}}
	switch p := at.try(mapNode(nil, "", nil)); {
	case p.free:
	case p.named:
		s.AdditionalProperties = at.within(func(n *yaml.Node) *yaml.Node { return mapNode([]string{"a"}, "a", n) }).schema(true)
	case p.keys == nil:
		return nil
	default:
		s.Properties, s.AdditionalProperties = map[string]*jsonschema.Schema{}, &jsonschema.Schema{Not: &jsonschema.Schema{}}
		for _, key := range p.keys {
			s.Properties[key] = at.within(func(n *yaml.Node) *yaml.Node { return mapNode(p.keys, key, n) }).schema(true)
		}
		s.PropertyOrder = p.keys
	}
	return s
}

func scalarNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: textTag, Value: text, Line: 1}
}

// listNode has its element twice, since a reader may refuse a list of one.
func listNode(element *yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{element, element}, Line: 1}
}

// mapNode has value under key, and a scalar under the other keys, since a reader may insist on them.
func mapNode(keys []string, key string, value *yaml.Node) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode, Line: 1}
	for _, name := range keys {
		if n.Content = append(n.Content, scalarNode(name), scalarNode("2")); name == key {
			n.Content[len(n.Content)-1] = value
		}
	}
	return n
}
