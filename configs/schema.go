package configs

import (
	"encoding/json"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"coppice/internal/yamlfile"
)

// Schema returns the JSON Schema of a configuration file.
func Schema() []byte {
	root := yamlfile.Schema(FileName, func(file *yamlfile.File) { newLoader().readSection("", file.Root()) })
	defaults := newLoader().settings
	for _, k := range keys {
		s := root
		for name := range strings.SplitSeq(k.name, ".") {
			s = s.Properties[name]
		}
		k.describe(s)
		if initial := k.show(defaults); initial != "" && initial != "[]" {
			s.Default, _ = json.Marshal(defaults.Get(k.name)) // text and numbers always encode
		}
	}
	return yamlfile.Document("Coppice configuration", root)
}

// describe turns a flag's help into what an editor shows.
func (k key) describe(s *jsonschema.Schema) {
	if parts := strings.Split(k.help, "`"); len(parts) == 3 {
		if parts[1] != "N" {
			parts[1] = strings.ToLower(parts[1])
		}
		help := strings.Join(parts, "")
		s.Description = strings.ToUpper(help[:1]) + help[1:] + "."
	}
	if k.widens != nil {
		s.Description = strings.TrimSpace(s.Description + " In " + FileName + ", a value that widens authority needs `coppice trust`.")
	}
}
