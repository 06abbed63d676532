package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"coppice/agents/internal/chat"
	"coppice/internal/suggest"
)

// unknown is the error for a name that no tool has.
func (s Set) unknown(name string) error {
	advice := "use one of"
	if near := suggest.Nearest(name, s.Names()); near != "" {
		advice = fmt.Sprintf("did you mean %q? Spell the name exactly as one of", near)
	}
	return fmt.Errorf("there is no tool %.100q here; %s: %.4000s", name, advice, strings.Join(s.Names(), ", "))
}

// unreadable is the error for arguments that are no JSON object.
func unreadable(arguments string, wanted json.RawMessage) error {
	why := "they must be one JSON object, not a list, a number or an object in quotes"
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(arguments), new(json.RawMessage))); ok {
		at := min(int(syntax.Offset), len(arguments))
		why = fmt.Sprintf(`they are not valid JSON (%v, at the end of: %s). Put names and text in double quotes, `+
			`write \n for a line break and \" for a quote, and close every bracket`, syntax, chat.Clip(arguments[max(0, at-60):at], 60))
	}
	form := "one JSON object"
	if schema := new(jsonschema.Schema); json.Unmarshal(wanted, schema) == nil {
		schema.PropertyOrder = slices.Sorted(maps.Keys(schema.Properties))
		form = shape(schema)
	}
	return fmt.Errorf("the arguments could not be read, so nothing ran: %s; call again with %s", why, form)
}

// withStrays adds to err the fields that were given in vain, one of which is often the one that is missing.
func (f fields) withStrays(schema *jsonschema.Schema, err error) error {
	strays := slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(name string) bool { return schema.Properties[name] != nil })
	if len(strays) == 0 {
		return err
	}
	return fmt.Errorf("%w; it has no field %.200s", err, strings.Join(strays, " or "))
}
