package yamlfile

import "encoding/json"

// JSON returns v and all that it holds as JSON text, with scalars of the types that YAML gives them.
func (v Value) JSON() string {
	v.note(func(p *probe) { p.free = true })
	var data any
	var text []byte
	err := v.node.Decode(&data)
	if err == nil {
		text, err = json.Marshal(data)
	}
	if err != nil {
		v.Errorf("cannot be read as JSON: %w", err)
	}
	return string(text)
}
