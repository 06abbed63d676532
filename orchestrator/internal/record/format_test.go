package record

import (
	"cmp"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"coppice/messaging"
)

// Records hold types of other packages, where renaming a field looks harmless
// but would drop what users have stored under the old name.
func TestStoredFieldsKeepTheirNamesAndTypes(t *testing.T) {
	stored := slices.Concat(
		fieldsOf(Runs), fieldsOf(Transcripts), fieldsOf(Mail), fieldsOf(Marks), fieldsOf(Sessions), fieldsOf(Entries),
		fieldsOf(Jobs), fieldsOf(JobSteps), fieldsOf(JobCosts), fieldsOf(Artifacts), fieldsOf(Notes),
	)
	path := fmt.Sprintf("testdata/format-%d.txt", Format)
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	listed := slices.Collect(strings.Lines(string(text)))
	for _, field := range listed {
		if !slices.Contains(stored, field) {
			t.Errorf("this field is gone or changed, which needs a new Format and a migration: %s", field)
		}
	}
	if added := slices.DeleteFunc(stored, func(field string) bool { return slices.Contains(listed, field) }); len(added) > 0 {
		t.Errorf("add to %s:\n%s", path, strings.Join(added, ""))
	}
}

func fieldsOf[Record any](journal messaging.Journal[Record]) []string {
	return fields(string(journal), reflect.TypeFor[Record]())
}

// fields lists the leaves of a type under the keys that CBOR gives them.
func fields(path string, t reflect.Type) (lines []string) {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return []string{path + " time\n"}
	case kind == reflect.Pointer:
		return fields(path, t.Elem())
	case kind == reflect.Slice || kind == reflect.Array:
		return fields(path+"[]", t.Elem())
	case kind == reflect.Map:
		return fields(path+"["+t.Key().Kind().String()+"]", t.Elem())
	case kind != reflect.Struct:
		return []string{path + " " + kind.String() + "\n"}
	}
	for field := range t.Fields() {
		switch key, _, _ := strings.Cut(cmp.Or(field.Tag.Get("cbor"), field.Tag.Get("json")), ","); {
		case field.Anonymous && key == "" && field.Type.Kind() == reflect.Struct:
			lines = append(lines, fields(path, field.Type)...)
		case field.IsExported() && key != "-":
			lines = append(lines, fields(path+"."+cmp.Or(key, field.Name), field.Type)...)
		}
	}
	return lines
}
