package yamlfile

import (
	"regexp"
	"slices"
	"strings"
)

var label = regexp.MustCompile(`^[A-Za-z0-9][\w.:=/+-]{0,62}$`)

// Labels returns the words of a list, or of text in which commas part them, sorted and each once.
func (v Value) Labels() []string {
	all := []string{}
	for _, element := range v.List() {
		for name := range strings.SplitSeq(element.NonBlank(), ",") {
			if name = strings.TrimSpace(name); !label.MatchString(name) {
				element.Errorf("%.70q is no label; use up to 63 letters, digits and any of ._:=/+-", name)
			}
			all = append(all, name)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
