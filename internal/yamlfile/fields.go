package yamlfile

import (
	"iter"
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

// Named yields, in the file's order, the entries of a map whose keys are the user's own names.
func (v Value) Named() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		v.note(func(p *probe) { p.named = true })
		if !v.IsMap() && !v.IsNull() {
			v.note(refuse)
			v.Errorf(`want "name: value" pairs, not %s`, v.describe())
			return
		}
		names := v.names()
		fields, _ := v.Fields(names...)
		for _, name := range names {
			if value, ok := fields[name]; ok && !yield(name, value) {
				return
			}
			delete(fields, name)
		}
	}
}

// maxNames bounds the quadratic cost of matching keys.
const maxNames = 1000

func (v Value) names() (names []string) {
	if !v.IsMap() {
		return nil
	}
	for pair := range slices.Chunk(v.node.Content, 2) {
		if key := v.file.value("", pair[0]); key.node.Tag != mergeTag {
			names = append(names, key.Text())
		} else {
			for _, source := range v.file.value("", pair[1]).List() {
				names = append(names, source.names()...)
			}
		}
		if len(names) > maxNames {
			v.Errorf("has more than %d entries", maxNames)
			return nil
		}
	}
	return names
}
