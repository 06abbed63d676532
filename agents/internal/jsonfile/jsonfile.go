// Package jsonfile decodes JSON that people write, with errors in their terms.
package jsonfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
)

// Decode is json.Unmarshal. Its error names the line or the field, and no type of Go's.
func Decode[T any](data []byte, into *T) error {
	err := json.Unmarshal(data, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", 1+bytes.Count(data[:max(syntax.Offset-1, 0)], []byte("\n")), err)
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return WrongType(mistyped)
	}
	return err
}

// WrongType says what a field should have been.
func WrongType(e *json.UnmarshalTypeError) error {
	want := "a whole number, without quotes"
	switch e.Type.Kind() {
	case reflect.String:
		want = "text in double quotes"
	case reflect.Bool:
		want = "true or false, without quotes"
	case reflect.Float32, reflect.Float64:
		want = "a number, without quotes"
	case reflect.Slice:
		want = "a list in [ ], without quotes around it"
	case reflect.Struct, reflect.Map:
		want = "an object in { }, without quotes around it"
	}
	return fmt.Errorf("%s has the wrong type (%s): it must be %s", cmp.Or(e.Field, "the value"), e.Value, want)
}
