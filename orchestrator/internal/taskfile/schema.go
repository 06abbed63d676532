package taskfile

import "coppice/internal/yamlfile"

// Schema returns the JSON Schema of a task file.
func Schema() []byte {
	return yamlfile.Document("Coppice task file", yamlfile.Schema("tasks.yaml", func(file *yamlfile.File) {
		// Only how the values are read counts, not whether they make sense.
		_ = expand(file, readEntries(file, Options{}), func() ([]string, error) { return nil, nil })
	}))
}
