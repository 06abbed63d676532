// Package notebook reads Jupyter notebooks, and edits their cells as text, so
// that every byte outside the edit stays as it was.
package notebook

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/tidwall/gjson"

	"coppice/agents/internal/chat"
)

const maxOutputBytes = 10_000

// Notebook is one of format 4.
type Notebook struct {
	text string
	// list is the JSON of the cells.
	list  gjson.Result
	Cells []Cell
}

// Cell is one cell.
type Cell struct {
	// ID is cell-N, from 0, in a notebook too old to have ids. One that a merge has repeated is ID-at-N.
	ID   string
	json gjson.Result
}

// Parse reads the text of a notebook.
func Parse(text string) (Notebook, error) {
	if !json.Valid([]byte(strings.TrimPrefix(text, "\uFEFF"))) {
		return Notebook{}, errors.New("it is not valid JSON")
	}
	n := Notebook{text: text, list: gjson.Get(text, "cells")}
	if !n.list.IsArray() {
		return Notebook{}, errors.New("it has no list of cells, as a notebook of format 4 has")
	}
	taken := map[string]bool{}
	for i, cell := range n.list.Array() {
		if !cell.Get("cell_type").Exists() {
			return Notebook{}, fmt.Errorf("its cell %d has no type", i+1)
		}
		id := cell.Get("id").String()
		if id == "" {
			id = fmt.Sprintf("cell-%d", i)
		}
		if taken[id] {
			id = fmt.Sprintf("%s-at-%d", id, i)
		}
		taken[id] = true
		n.Cells = append(n.Cells, Cell{ID: id, json: cell})
	}
	return n, nil
}

// HasID reports whether a cell keeps its ID when it moves.
func (c Cell) HasID() bool { return c.json.Get("id").String() != "" }

// Find returns the index of a cell. cell-N also means a place, unless the cells have such names.
func (n Notebook) Find(id string) (int, error) {
	if i := slices.IndexFunc(n.Cells, func(c Cell) bool { return c.ID == id }); i >= 0 {
		return i, nil
	}
	numbered := slices.ContainsFunc(n.Cells, func(c Cell) bool { return strings.HasPrefix(c.ID, "cell-") })
	for i := range n.Cells {
		if !numbered && id == fmt.Sprintf("cell-%d", i) {
			return i, nil
		}
	}
	return 0, fmt.Errorf("it has no cell %q; Read shows the id of each, for cell_id", id)
}

// Show returns a cell with its outputs. image says what stands for each image among them.
func (c Cell) Show(image func(data []byte) string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "<cell id=%q type=%q>\n%s\n", c.ID, c.json.Get("cell_type").String(), joined(c.json.Get("source")))
	for _, output := range c.json.Get("outputs").Array() {
		fmt.Fprintf(&text, "<output>\n%s\n</output>\n", strings.TrimRight(showOutput(output, image), "\n"))
	}
	return text.String() + "</cell>\n"
}

func showOutput(output gjson.Result, image func([]byte) string) string {
	data := output.Get("data").Map()
	for _, mediaType := range []string{"image/png", "image/jpeg"} {
		if decoded, err := base64.StdEncoding.DecodeString(joined(data[mediaType])); err == nil && len(decoded) > 0 {
			return image(decoded)
		}
	}
	text := joined(output.Get("text"))
	for _, mediaType := range []string{"text/markdown", "text/plain", "text/html"} {
		if text == "" {
			text = joined(data[mediaType])
		}
	}
	if name := output.Get("ename"); name.Exists() {
		text = name.String() + ": " + output.Get("evalue").String()
		for _, line := range output.Get("traceback").Array() {
			text += "\n" + line.String()
		}
	}
	return chat.Clip(ansi.Strip(text), maxOutputBytes)
}

// joined reads text that is stored whole or as a list of lines.
func joined(value gjson.Result) string {
	var text strings.Builder
	for _, line := range value.Array() {
		text.WriteString(line.String())
	}
	return text.String()
}
