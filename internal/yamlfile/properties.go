package yamlfile

import (
	"iter"

	"github.com/google/jsonschema-go/jsonschema"
)

// Properties yields the schema of every key under s, at any depth. A path has dots between
// its keys, and skips lists and the user's own names. It comes once for each form that has it.
func Properties(s *jsonschema.Schema) iter.Seq2[string, *jsonschema.Schema] {
	return func(yield func(string, *jsonschema.Schema) bool) { walk("", s, yield) }
}

func walk(prefix string, s *jsonschema.Schema, yield func(string, *jsonschema.Schema) bool) bool {
	if s == nil {
		return true
	}
	for name, property := range s.Properties {
		if !yield(prefix+name, property) || !walk(prefix+name+".", property, yield) {
			return false
		}
	}
	for _, inner := range append([]*jsonschema.Schema{s.Items, s.AdditionalProperties}, s.AnyOf...) {
		if !walk(prefix, inner, yield) {
			return false
		}
	}
	return true
}
