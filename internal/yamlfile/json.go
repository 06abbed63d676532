package yamlfile

import (
	"bytes"
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// parseJSON builds the nodes that the YAML parser would.
func (f *File) parseJSON(text []byte) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	document := &yaml.Node{}
	open := []*yaml.Node{document}
	line, counted := 1, int64(0)
	for len(open) > 1 || len(document.Content) == 0 {
		token, err := decoder.Token()
		if err != nil {
			f.Errorf(line, "%w", err)
			return
		}
		line += bytes.Count(text[counted:decoder.InputOffset()], []byte("\n"))
		counted = decoder.InputOffset()

		parent, node := open[len(open)-1], &yaml.Node{Line: line}
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			node.Kind, open = yaml.MappingNode, append(open, node)
		case json.Delim('['):
			node.Kind, open = yaml.SequenceNode, append(open, node)
		case nil:
			node.Kind, node.Tag = yaml.ScalarNode, nullTag
		default:
			node.Kind, node.Tag, node.Value = yaml.ScalarNode, textTag, fmt.Sprint(token)
			if _, quoted := token.(string); !quoted {
				node.Tag = "" // Value.JSON finds the type again from the spelling
			}
		}
		parent.Content = append(parent.Content, node)
	}
	f.root = document.Content[0]
}
