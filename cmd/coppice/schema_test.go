package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"coppice/configs"
	"coppice/internal/yamlfile"
	"coppice/orchestrator"
)

// Deriving a schema takes seconds under the race detector.
var configSchema, taskFileSchema = sync.OnceValue(configs.Schema), sync.OnceValue(orchestrator.TaskFileSchema)

func parseSchema(t *testing.T, text []byte) *jsonschema.Resolved {
	t.Helper()
	var schema jsonschema.Schema
	check(t, json.Unmarshal(text, &schema))
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	check(t, err)
	return resolved
}

func validate(t *testing.T, schema *jsonschema.Resolved, text string) error {
	t.Helper()
	file, err := yamlfile.Parse("example", []byte(text), 1<<20)
	check(t, err)
	var document any
	check(t, json.Unmarshal([]byte(file.Root().JSON()), &document))
	return schema.Validate(document)
}

func TestTheSchemaHasEveryConfigurationKey(t *testing.T) {
	t.Parallel()
	root := parseSchema(t, configSchema()).Schema()
	_, origins, err := configs.Load(configs.Sources{})
	check(t, err)
	for _, origin := range origins {
		s := root
		for name := range strings.SplitSeq(origin.Key, ".") {
			if s = s.Properties[name]; s == nil {
				t.Fatalf("the schema lacks %s", origin.Key)
			}
		}
		if s.Types == nil && s.Enum == nil && s.AnyOf == nil {
			t.Errorf("the schema allows anything for %s", origin.Key)
		}
	}
}

func TestSchemasDescribeEveryKey(t *testing.T) {
	t.Parallel()
	for source, text := range map[string][]byte{"configs": configSchema(), "orchestrator/internal/taskfile": taskFileSchema()} {
		for path, s := range yamlfile.Properties(parseSchema(t, text).Schema()) {
			if s.Description == "" {
				t.Errorf("%s/schema.go does not describe %s", source, path)
			}
		}
	}
}

func TestSchemasRefuseMistakes(t *testing.T) {
	t.Parallel()
	config, tasks := parseSchema(t, configSchema()), parseSchema(t, taskFileSchema())
	for _, c := range []struct {
		schema          *jsonschema.Resolved
		text, good, bad string
	}{
		{config, "?: 4", "parallel", "parallels"},
		{config, "parallel: ?", "", "0"},
		{config, "land: ?", "pr", "push"},
		{config, "gate: ?", "true", "[a]"},
		{config, "gate_timeout: ?", "1h 30m", "30"},
		{config, "reflection: ?", "false", "maybe"},
		{config, "permissions: {deny: ?}", "Bash", "{a: b}"},
		{config, "regenerate: [{paths: [a], ?: b}]", "run", "command"},
		{config, "models: {a/b: {price: {input: ?, output: 1}}}", "0.5", "-1"},
		{config, "jobs: [{name: n, cron: c, goal: g, budget_usd: ?}]", "1", "[1]"},
		{tasks, "tasks: [{id: a, ?: b}]", "run", "command"},
		{tasks, "[{id: a, run: b, each: ?}]", "[1, x]", "{a: b}"},
		{tasks, "[{id: a, prompt: b, candidates: ?}]", "2", "1"},
		{tasks, "[{id: a, prompt: b, candidates: [opus, {?: x}]}]", "model", "prompt"},
		{tasks, "[{id: a, prompt: b, document: ?}]", "{type: object}", "[a]"},
		{tasks, "{inputs: {a: {?: 1}}, tasks: {id: a, run: b}}", "default", "value"},
	} {
		if err := validate(t, c.schema, strings.Replace(c.text, "?", c.good, 1)); err != nil {
			t.Errorf("%s with %q: %v", c.text, c.good, err)
		}
		if validate(t, c.schema, strings.Replace(c.text, "?", c.bad, 1)) == nil {
			t.Errorf("%s with %q is valid", c.text, c.bad)
		}
	}
}

func TestEveryExampleFitsASchema(t *testing.T) {
	t.Parallel()
	config, tasks := parseSchema(t, configSchema()), parseSchema(t, taskFileSchema())
	block := regexp.MustCompile("(?ms)^ *```ya?ml\n(.*?)^ *```")
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/guides/*.md", "examples/jobs/*.yaml", "orchestrator/internal/workflow/recipes/*.yaml"} {
		paths, _ := filepath.Glob(filepath.Join("../..", pattern))
		var examples []string
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if check(t, err); strings.HasSuffix(path, ".yaml") {
				examples = append(examples, string(text))
			}
			for _, match := range block.FindAllStringSubmatch(string(text), -1) {
				examples = append(examples, match[1])
			}
		}
		if len(examples) == 0 && pattern != "README.md" {
			t.Errorf("%s has no example", pattern)
		}
		for _, example := range examples {
			if asConfig, asTasks := validate(t, config, example), validate(t, tasks, example); asConfig != nil && asTasks != nil {
				t.Errorf("in %s:\n%s\nas configuration: %v\nas a task file: %v", pattern, example, asConfig, asTasks)
			}
		}
	}
}
