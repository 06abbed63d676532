package lsp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const maxResults = 200

// Query is the input of the LSP tool.
type Query struct {
	Operation string `json:"operation" jsonschema:"goToDefinition, findReferences, hover, documentSymbol, workspaceSymbol, goToImplementation, prepareCallHierarchy, incomingCalls or outgoingCalls"`
	FilePath  string `json:"filePath" jsonschema:"For workspaceSymbol, any file of the language"`
	Line      int    `json:"line,omitempty" jsonschema:"Of the name in question, counted from 1. The two symbol operations need none"`
	Character int    `json:"character,omitempty" jsonschema:"On that line, counted from 1, with a tab as one"`
	Query     string `json:"query,omitempty" jsonschema:"The name to look for, for workspaceSymbol"`
}

var methods = map[string]string{
	"goToDefinition": "textDocument/definition", "findReferences": "textDocument/references", "hover": "textDocument/hover",
	"documentSymbol": "textDocument/documentSymbol", "workspaceSymbol": "workspace/symbol",
	"goToImplementation": "textDocument/implementation", "prepareCallHierarchy": "textDocument/prepareCallHierarchy",
	"incomingCalls": "textDocument/prepareCallHierarchy", "outgoingCalls": "textDocument/prepareCallHierarchy",
}

// symbolKinds are numbered from 1.
const symbolKinds = "file module namespace package class method property field constructor enum interface function variable " +
	"constant string number boolean array object key null member struct event operator parameter"

type queryParams struct {
	Document *document       `json:"textDocument,omitempty"`
	Position *position       `json:"position,omitempty"`
	Context  map[string]bool `json:"context,omitempty"`
	Query    *string         `json:"query,omitempty"`
}

// params finds the mistakes in a query, before any server starts.
func (q Query) params(path, text string) (queryParams, error) {
	p := queryParams{Document: &document{URI: toURI(path)}}
	switch q.Operation {
	case "workspaceSymbol":
		return queryParams{Query: &q.Query}, nil
	case "documentSymbol":
		return p, nil
	case "findReferences":
		p.Context = map[string]bool{"includeDeclaration": true}
	}
	if methods[q.Operation] == "" {
		return p, fmt.Errorf("operation must be one of %s", strings.Join(slices.Sorted(maps.Keys(methods)), ", "))
	}
	at, err := positionIn(text, q.Line, q.Character)
	p.Position = &at
	return p, err
}

func (s *server) answer(ctx context.Context, operation string, params queryParams, v *view) (string, error) {
	result, err := call(ctx, s, methods[operation], params)
	if err != nil {
		return "", err
	}
	var lines []string
	switch found := result.Array(); {
	case operation == "hover":
		for _, part := range result.Get("contents").Array() {
			lines = append(lines, cmp.Or(part.Get("value").String(), part.Str))
		}
	case strings.HasSuffix(operation, "Calls") && len(found) > 0:
		calls, err := call(ctx, s, "callHierarchy/"+operation, map[string]json.RawMessage{"item": json.RawMessage(found[0].Raw)})
		if err != nil {
			return "", err
		}
		lines = v.calls(calls)
	default:
		lines = v.list(found, s.open, "")
	}
	return cmp.Or(firstOf(lines, maxResults), "Nothing was found."), nil
}

// list writes locations and symbols, in any of the protocol's forms. Those without a file are in open.
func (v *view) list(found []gjson.Result, open, indent string) (lines []string) {
	for _, item := range found {
		path := toPath(cmp.Or(firstField(item, "uri", "targetUri", "location.uri").String(), open))
		place, line, ok := v.place(path, firstField(item, "selectionRange", "targetSelectionRange", "location.range", "range").Get("start"))
		if !ok {
			continue
		}
		if name := item.Get("name"); name.Exists() {
			line = strings.Join(strings.Fields(kindOf(item)+" "+name.String()+" "+item.Get("detail").String()), " ")
		}
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s%s: %.200s", indent, place, line), ": "))
		lines = append(lines, v.list(item.Get("children").Array(), path, indent+"  ")...)
	}
	return lines
}

func (v *view) calls(calls gjson.Result) (lines []string) {
	for _, c := range calls.Array() {
		var numbers []string
		for _, site := range c.Get("fromRanges").Array() {
			numbers = append(numbers, fmt.Sprint(site.Get("start.line").Int()+1))
		}
		for _, line := range v.list([]gjson.Result{firstField(c, "from", "to")}, "", "") {
			lines = append(lines, line+" (called on line "+strings.Join(numbers, ", ")+" of the caller's file)")
		}
	}
	return lines
}

func firstField(item gjson.Result, names ...string) gjson.Result {
	for _, name := range names {
		if field := item.Get(name); field.Exists() {
			return field
		}
	}
	return gjson.Result{}
}

func kindOf(symbol gjson.Result) string {
	kinds := strings.Fields(symbolKinds)
	if kind := int(symbol.Get("kind").Int()); kind >= 1 && kind <= len(kinds) {
		return kinds[kind-1]
	}
	return ""
}
