package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"coppice/agents/internal/jsonfile"
)

// loosen allows fields that a tool does not know, since models send those of
// its namesakes, and drops the "null" type that pointers and slices are given.
func loosen(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if schema.Properties != nil {
		schema.AdditionalProperties = nil
	}
	if len(schema.Types) == 2 && schema.Types[0] == "null" {
		schema.Type, schema.Types = schema.Types[1], nil
	}
	for _, property := range schema.Properties {
		loosen(property)
	}
	loosen(schema.Items)
}

// fields is an input. What is judged and what runs are both read from it, so
// that no repeated key, nor one in another case, can make them differ.
type fields map[string]json.RawMessage

func (f fields) text(name string) (text string) {
	_ = json.Unmarshal(f[name], &text) // what is no string counts as absent
	return text
}

// known returns the fields that a schema names, spelled as it spells them.
func (f fields) known(schema *jsonschema.Schema) json.RawMessage {
	kept := maps.Clone(f)
	maps.DeleteFunc(kept, func(name string, _ json.RawMessage) bool {
		return schema.Properties != nil && schema.Properties[name] == nil
	})
	raw, _ := json.Marshal(kept) // it was decoded from JSON
	return raw
}

// decode reads an input. Its errors tell a model how to correct the call.
func decode[In any](schema *jsonschema.Schema, raw json.RawMessage) (In, error) {
	var in In
	err := json.Unmarshal(raw, &in)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		err = jsonfile.WrongType(mistyped)
	}
	if absent := missing(schema, raw, ""); err == nil && len(absent) > 0 {
		err = fmt.Errorf("%s is missing", strings.Join(absent, " and "))
	}
	if err != nil {
		return in, fmt.Errorf("invalid input: %w; call again with %s", err, shape(schema))
	}
	return in, nil
}

// missing lists the required fields that raw lacks, at any depth. Wrong types are for decoding to report.
func missing(schema *jsonschema.Schema, raw json.RawMessage, at string) []string {
	var absent []string
	var items []json.RawMessage
	if schema.Items != nil && json.Unmarshal(raw, &items) == nil {
		for i, item := range items {
			absent = append(absent, missing(schema.Items, item, fmt.Sprintf("%s%d.", at, i))...)
		}
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(raw, &fields) != nil {
		return absent
	}
	for _, name := range schema.Required {
		if fields[name] == nil || string(fields[name]) == "null" {
			absent = append(absent, at+name)
		}
	}
	for _, name := range schema.PropertyOrder {
		absent = append(absent, missing(schema.Properties[name], fields[name], at+name+".")...)
	}
	return absent
}

// shape writes a schema briefly, such as {path: string, ignore?: [string]}.
func shape(schema *jsonschema.Schema) string {
	if schema.Items != nil {
		return "[" + shape(schema.Items) + "]"
	}
	if schema.Type != "object" {
		return schema.Type
	}
	required := map[string]bool{}
	for _, name := range schema.Required {
		required[name] = true
	}
	var fields []string
	for _, name := range schema.PropertyOrder {
		separator := "?: "
		if required[name] {
			separator = ": "
		}
		fields = append(fields, name+separator+shape(schema.Properties[name]))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}
