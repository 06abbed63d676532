package files

import (
	"context"
	"fmt"
	"io"
	"os"

	"coppice/agents/internal/extract"
	"coppice/agents/internal/notebook"
	"coppice/agents/internal/tool"
)

const maxDocumentBytes = 32 << 20

// readDocument reads an image, a PDF or a notebook. It reports false for any other
// file, and for a notebook that is broken or huge, which is best seen as text.
func (f files) readDocument(ctx context.Context, file *os.File, size int64, in readInput) (out tool.Output, is bool, err error) {
	start := make([]byte, 16)
	_, _ = file.ReadAt(start, 0) // short for a small file; a true error comes again
	isImage, isPDF := extract.IsImage(start), extract.IsPDF(start)
	if !isImage && !isPDF && (!isNotebook(in.FilePath) || size > maxFileBytes) {
		return out, false, nil
	}
	if size > maxDocumentBytes {
		return out, true, fmt.Errorf("the file is over %d MiB, too large for this tool", maxDocumentBytes>>20)
	}
	content, err := io.ReadAll(io.NewSectionReader(file, 0, size))
	var got extract.Content
	switch {
	case err != nil:
	case isImage:
		got, err = extract.Image(ctx, f.workspace, content)
	case isPDF:
		got, err = extract.PDF(ctx, f.workspace, content, in.Pages)
	default:
		book, broken := notebook.Parse(string(content))
		return f.sawWhole(in.FilePath, content, f.showCells(ctx, book, max(in.Offset, 1), in.Limit)), broken == nil, nil
	}
	if err != nil {
		return out, true, err
	}
	return f.sawWhole(in.FilePath, content, tool.Output{Text: got.Text, Media: got.Media}), true, nil
}

// sawWhole returns out with the note that lets the file be changed.
func (f files) sawWhole(path string, content []byte, out tool.Output) tool.Output {
	if name, err := f.locate(path); err == nil {
		out.Seen = map[string]string{name: hash(content)}
	}
	return out
}
