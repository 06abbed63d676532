package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"coppice/agents/internal/extract"
	"coppice/agents/internal/notebook"
	"coppice/agents/internal/tool"
)

const maxNotebookImages = 8

var (
	notebookReadSpec = tool.Spec{
		Name: "NotebookRead", Argument: "notebook_path", Concurrent: true, Rare: true,
		Description: "Reads a Jupyter notebook, as Read does, or one cell of it.",
	}
	notebookEditSpec = tool.Spec{
		Name: "NotebookEdit", Argument: "notebook_path", Rare: true,
		Description: "Replaces, inserts or deletes one cell of a Jupyter notebook. Read the notebook first. " +
			"A cell that is replaced loses its outputs, and nothing is run.",
	}
)

type notebookReadInput struct {
	Path   string `json:"notebook_path"`
	CellID string `json:"cell_id,omitempty" jsonschema:"By default, all cells"`
}

type notebookEditInput struct {
	Path     string  `json:"notebook_path"`
	Source   *string `json:"new_source,omitempty" jsonschema:"All of the cell's new text; not needed to delete"`
	CellID   string  `json:"cell_id,omitempty" jsonschema:"The cell to replace or delete, or to insert after. Without it, a new cell comes first"`
	CellType string  `json:"cell_type,omitempty" jsonschema:"code, markdown or raw; needed to insert"`
	Mode     string  `json:"edit_mode,omitempty" jsonschema:"replace (the default), insert or delete"`
}

func isNotebook(path string) bool { return strings.EqualFold(filepath.Ext(path), ".ipynb") }

func (f files) notebookRead(ctx context.Context, call tool.Call, in notebookReadInput) (tool.Output, error) {
	f.screens = tool.TermsOf(call).Screens
	if _, err := f.stat(in.Path); err != nil {
		return tool.Output{}, err
	}
	content, err := f.readWhole(f.absolute(in.Path))
	if err != nil {
		return tool.Output{}, err
	}
	book, err := notebook.Parse(string(content))
	first, count := 0, len(book.Cells)
	if err == nil && in.CellID != "" {
		first, err = book.Find(in.CellID)
		count = 1
	}
	if err != nil {
		return tool.Output{}, fmt.Errorf("%s: %w", in.Path, err)
	}
	return f.sawWhole(in.Path, content, f.showCells(ctx, book, first+1, count)), nil
}

// showCells returns count cells from first on, counted from 1, or as many as fit.
func (f files) showCells(ctx context.Context, book notebook.Notebook, first, count int) (out tool.Output) {
	if first > len(book.Cells) {
		return tool.Output{Text: fmt.Sprintf("[The notebook has %d cells.]", len(book.Cells))}
	}
	attach := func(data []byte) string {
		if len(out.Media) == maxNotebookImages {
			return "[An image, not shown.]"
		}
		image, err := extract.Image(ctx, f.workspace, data)
		if err != nil {
			return fmt.Sprintf("[An image, not shown: %v.]", err)
		}
		out.Media = append(out.Media, image.Media...)
		return image.Text
	}
	for i, cell := range book.Cells[first-1:] {
		if i == count || len(out.Text) > maxReadBytes || len(out.Media) == maxNotebookImages {
			out.Text += fmt.Sprintf("[There are more cells: Read on with offset %d.]", first+i)
			break
		}
		out.Text += cell.Show(attach)
	}
	return out
}

func (f files) notebookEdit(_ context.Context, _ tool.Call, in notebookEditInput) (tool.Output, error) {
	in.Mode = cmp.Or(in.Mode, "replace")
	if err := in.check(); err != nil {
		return tool.Output{}, err
	}
	var remark string
	out, err := f.change(in.Path, func(text string, exists bool) (string, error) {
		if !exists {
			return "", errors.New("the file does not exist; check the path, or create it with Write")
		}
		book, err := notebook.Parse(text)
		index := -1
		if err == nil && in.CellID != "" {
			index, err = book.Find(in.CellID)
		}
		switch {
		case err != nil:
			return "", err
		case in.Mode == "delete":
			if index+1 < len(book.Cells) && !book.Cells[index+1].HasID() {
				remark = fmt.Sprintf(". Later cells have new ids: cell-%d is now cell-%d, and so on", index+1, index)
			}
			return book.Delete(index), nil
		case in.Mode == "replace":
			return book.Replace(index, *in.Source, in.CellType), nil
		}
		text, newID := book.Insert(index+1, *in.Source, in.CellType)
		remark = ". The new cell is " + cmp.Or(newID, fmt.Sprintf("cell-%d, and later cells have moved up by one", index+1))
		return text, nil
	})
	out.Text += remark
	return out, err
}

func (in notebookEditInput) check() error {
	switch {
	case !slices.Contains([]string{"replace", "insert", "delete"}, in.Mode):
		return errors.New("edit_mode must be replace, insert or delete")
	case !slices.Contains([]string{"code", "markdown", "raw"}, in.CellType) && (in.CellType != "" || in.Mode == "insert"):
		return errors.New("cell_type must be code, markdown or raw")
	case in.CellID == "" && in.Mode != "insert":
		return fmt.Errorf("cell_id is missing; give the cell to %s", in.Mode)
	case in.Source == nil && in.Mode != "delete":
		return errors.New("new_source is missing")
	}
	return nil
}

// keepNotebook refuses a change after which a notebook would no longer open.
func keepNotebook(name, old, changed string) error {
	if !isNotebook(name) {
		return nil
	}
	if _, err := notebook.Parse(changed); err != nil {
		if _, wasBroken := notebook.Parse(old); wasBroken == nil {
			return fmt.Errorf("the result would be no notebook, as %w; change its cells with NotebookEdit", err)
		}
	}
	return nil
}
