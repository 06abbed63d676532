package yamlfile

import (
	"slices"
	"strings"
)

// Fields returns the entries of a map, with those that "<<" merges into it.
// Null is an empty map. Ok is false after a mistake: v is no map, or has a key
// twice or one that is not known.
func (v Value) Fields(known ...string) (fields map[string]Value, ok bool) {
	fields = map[string]Value{}
	return fields, v.IsNull() || v.collect(fields, known)
}

// collect adds v's entries, but for those that fields has already.
func (v Value) collect(fields map[string]Value, known []string) bool {
	v.note(func(p *probe) { p.knows(known) })
	if !v.IsMap() {
		v.note(refuse)
		v.Errorf(`want "key: value" pairs (%s), not %s`, strings.Join(known, ", "), v.describe())
		return false
	}
	ok := true
	lines := map[string]int{}
	var merged []Value
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := v.file.value("", pair[0])
		name := key.Text()
		value := v.file.value(name, pair[1])
		value.line = key.line
		switch first, repeated := lines[name]; {
		case key.node.Tag == mergeTag:
			merged = append(merged, value.List()...)
		case !slices.Contains(known, name):
			key.Errorf("%s", unknown("key", name, known))
			ok = false
		case repeated:
			key.Errorf("duplicate key %q, first on line %d", name, first)
			ok = false
		default:
			lines[name] = key.line
			if _, overridden := fields[name]; !overridden {
				fields[name] = value
			}
		}
		if v.file.Full() {
			return false
		}
	}
	for _, source := range merged {
		ok = source.collect(fields, known) && ok
	}
	return ok
}
