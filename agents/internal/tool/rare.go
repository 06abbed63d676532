package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"coppice/agents/internal/catalog"
	"coppice/agents/internal/chat"
)

const (
	useToolDescription = "Reaches the tools below, which are needed less often. With a name alone, it describes that tool and its input: " +
		"do so before you first use one. With an input too, it calls the tool. Keywords in place of a name search all tools.\n"
	useToolSchema = `{"type":"object","properties":{"name":{"type":"string"},` +
		`"input":{"type":"object","description":"The tool's own input, {} if it takes none","additionalProperties":true}},"required":["name"]}`
)

// Defs returns the tools as a model is told of them at its start: the rare ones only as lines in the description of UseTool.
func (s Set) Defs() (defs []chat.ToolDef) {
	var rare []catalog.Entry
	for _, t := range s {
		if t.spec.Rare {
			gist, _, _ := strings.Cut(t.spec.Description, ". ")
			rare = append(rare, catalog.Entry{Name: t.spec.Name, Description: gist})
		} else {
			defs = append(defs, chat.ToolDef{Name: t.spec.Name, Description: t.spec.Description, Schema: t.schema()})
		}
	}
	if len(rare) > 0 {
		listing, _ := catalog.Listing(rare)
		defs = append(defs, chat.ToolDef{Name: chat.UseTool, Description: useToolDescription + listing, Schema: json.RawMessage(useToolSchema)})
	}
	return defs
}

// Promote has the tools of these names described from the start, though they are rare.
func (s Set) Promote(names []string) {
	for i := range s {
		for _, name := range names {
			if name, _, _ = strings.Cut(name, "("); name == s[i].spec.Name {
				s[i].spec.Rare = false
			}
		}
	}
}

// explain answers a call of UseTool that has no input to pass on. It tells only of tools in the set, and so needs no verdict.
func (s Set) explain(input json.RawMessage) (Output, error) {
	var in chat.Indirect
	if json.Unmarshal(input, &in) != nil || in.Name == "" {
		return Output{}, errors.New("invalid input: call again with {name: string, input?: object}")
	}
	if t, ok := s.Find(in.Name); ok {
		return Output{Text: fmt.Sprintf("%s has not been called. To call it, give %s its name and an input.\n\n%s\n\nThe schema of its input: %s",
			in.Name, chat.UseTool, t.spec.Description, t.schema())}, nil
	}
	entries := make([]catalog.Entry, len(s))
	for i, t := range s {
		entries[i] = catalog.Entry{Name: t.spec.Name, Description: t.spec.Description}
	}
	if found := catalog.Search(entries, in.Name); found != "" {
		return Output{Text: "No tool has that name. The best matches:\n" + found}, nil
	}
	return Output{}, s.unknown(in.Name)
}
