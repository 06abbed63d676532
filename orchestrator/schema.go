package orchestrator

import "coppice/orchestrator/internal/taskfile"

// TaskFileSchema returns the JSON Schema of a task file.
func TaskFileSchema() []byte { return taskfile.Schema() }
