package yamlfile

import (
	"iter"
	"slices"
)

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
