package taskfile

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

func TestTheSchemaHasEveryKey(t *testing.T) {
	var root jsonschema.Schema
	if err := json.Unmarshal(Schema(), &root); err != nil {
		t.Fatal(err)
	}
	form := func(s *jsonschema.Schema, kind string) *jsonschema.Schema {
		return s.AnyOf[slices.IndexFunc(s.AnyOf, func(form *jsonschema.Schema) bool { return slices.Contains(form.Types, kind) })]
	}
	top := form(&root, "object")
	for object, keys := range map[*jsonschema.Schema][]string{
		top: topKeys, form(top.Properties["tasks"], "array").Items: allKeys, form(&root, "array").Items: allKeys,
	} {
		for _, key := range keys {
			if s := object.Properties[key]; s == nil || s.Types == nil && s.Enum == nil && s.AnyOf == nil {
				t.Errorf("the schema does not say what %s holds", key)
			}
		}
	}
}
