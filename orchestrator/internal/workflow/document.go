package workflow

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"coppice/orchestrator/internal/record"
)

// MaxDocumentBytes lets a design and a plan reach the tasks that need both, uncut.
const MaxDocumentBytes = 24 << 10

// schemaOf returns the JSON Schema of the document that a task owes.
func schemaOf(flow record.Flow) string {
	infer := map[record.Document]func(*jsonschema.ForOptions) (*jsonschema.Schema, error){
		record.TasksDocument: jsonschema.For[Plan], record.TestsDocument: jsonschema.For[Tests], record.ReportDocument: jsonschema.For[Report],
	}[flow.Document]
	if infer == nil {
		return flow.Schema
	}
	schema, err := infer(nil)
	if err != nil {
		panic(err) // the types are fixed
	}
	text, _ := json.Marshal(schema) // what For makes has an encoding
	return string(text)
}

// Instructions tells an agent what it must hand over, or is "".
func Instructions(flow record.Flow) string {
	if flow.Document == "" {
		return ""
	}
	rules := map[record.Document]string{record.TasksDocument: planRules, record.TestsDocument: testsRules, record.ReportDocument: reportRules}
	return strings.TrimSpace(fmt.Sprintf("Your last message is a hand-over, and is checked. It must end with one JSON document of at most %d bytes, "+
		"in a ```json block. Only that is passed on. Its JSON Schema:\n\n%s\n\n%s", MaxDocumentBytes, schemaOf(flow), rules[flow.Document]))
}

// CheckSchema says why a user's schema cannot be used.
func CheckSchema(text string) error {
	if len(text) > MaxDocumentBytes {
		return fmt.Errorf("the schema is longer than the limit of %d bytes", MaxDocumentBytes)
	}
	// A reference can lead to itself without end, and the daemon must not follow it.
	if strings.Contains(text, `"$ref":`) || strings.Contains(text, `"$dynamicRef":`) {
		return errors.New("a schema may hold no $ref; repeat a part with a YAML anchor")
	}
	schema, err := resolve(text)
	if err != nil {
		return fmt.Errorf("not a JSON Schema: %w", err)
	}
	return checkWords(schema.Schema())
}

// checkWords refuses a misspelt keyword, which would check nothing, and a misspelt type, which nothing has.
func checkWords(s *jsonschema.Schema) error {
	if s == nil {
		return nil
	}
	if len(s.Extra) > 0 {
		return fmt.Errorf("%.40q is no keyword of JSON Schema; a document's fields go under properties", slices.Min(slices.Collect(maps.Keys(s.Extra))))
	}
	for _, kind := range append([]string{s.Type}, s.Types...) {
		if !slices.Contains([]string{"", "object", "array", "string", "number", "integer", "boolean", "null"}, kind) {
			return fmt.Errorf("%.40q is no type of JSON Schema", kind)
		}
	}
	parts := []*jsonschema.Schema{s.Items, s.AdditionalProperties, s.Contains, s.Not, s.If, s.Then, s.Else}
	for _, part := range slices.Concat(parts, s.AllOf, s.AnyOf, s.OneOf, s.PrefixItems, slices.Collect(maps.Values(s.Properties))) {
		if err := checkWords(part); err != nil {
			return err
		}
	}
	return nil
}

func resolve(text string) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal([]byte(text), &schema); err != nil {
		return nil, fmt.Errorf("a value has the wrong type, such as a number in quotes: %w", err)
	}
	resolved, err := schema.Resolve(nil)
	if err == nil && schema.Schema != "" && !strings.Contains(schema.Schema, "/2020-12/") && !strings.Contains(schema.Schema, "/draft-07/") {
		err = errors.New("only the drafts 2020-12 and 07 are known")
	}
	return resolved, err
}

// Extract returns the document in an agent's last message, if it fits its schema. The error is for the agent.
func Extract(flow record.Flow, message string) (string, error) {
	document := lastBlock(message)
	if len(document) > MaxDocumentBytes {
		return "", fmt.Errorf("it has %d bytes, and the limit is %d", len(document), MaxDocumentBytes)
	}
	var value any
	if err := json.Unmarshal([]byte(document), &value); err != nil {
		return "", fmt.Errorf("the last message does not end with a block of JSON: %w", err)
	}
	schema, err := resolve(schemaOf(flow))
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		return "", fmt.Errorf("it does not fit the schema: %.1000s", err.Error())
	}
	return document, nil
}

// lastBlock returns what the last fenced block holds, or all of a message that has none.
func lastBlock(message string) string {
	last, inside := message, false
	var block strings.Builder
	for line := range strings.Lines(message) {
		switch fence := strings.HasPrefix(strings.TrimSpace(line), "```"); {
		case fence:
			if inside = !inside; !inside {
				last = block.String()
			}
			block.Reset()
		case inside:
			block.WriteString(line)
		}
	}
	if block.Len() > 0 { // the closing fence was left out
		last = block.String()
	}
	return strings.TrimSpace(last)
}

// Read decodes a document that Extract returned. Anything else gives the zero value.
func Read[T Plan | Tests | Report](document string) (value T) {
	_ = json.Unmarshal([]byte(document), &value)
	return value
}

func blank(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.TrimSpace(text) == "" })
}
