package files

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	"coppice/agents/internal/tool"
)

const (
	defaultReadLines = 2000
	maxReadLineBytes = 2000
	maxReadBytes     = tool.MaxOutput * 3 / 4
)

var readSpec = tool.Spec{
	Name: "Read", Argument: "file_path",
	Description: "Reads a text file, with numbered lines, 2000 at a time; or an image, a PDF or a notebook's cells. " +
		"In all file tools a path is absolute, or relative to your working folder.",
	Concurrent: true,
}

type readInput struct {
	FilePath string `json:"file_path"`
	Offset   int    `json:"offset,omitempty" jsonschema:"The first line to read, counted from 1"`
	Limit    int    `json:"limit,omitempty" jsonschema:"How many lines to read"`
	Pages    string `json:"pages,omitempty" jsonschema:"For a PDF, such as 1-5"`
}

func (f files) read(ctx context.Context, call tool.Call, in readInput) (tool.Output, error) {
	f.screens = tool.TermsOf(call).Screens
	if _, err := f.stat(in.FilePath); err != nil {
		return tool.Output{}, err
	}
	file, info, err := f.openRegular(f.absolute(in.FilePath))
	if err != nil {
		return tool.Output{}, err
	}
	defer func() { _ = file.Close() }() // it was only read
	if in.Limit <= 0 {
		in.Limit = defaultReadLines
	}
	if out, isDocument, err := f.readDocument(ctx, file, info.Size(), in); isDocument {
		return out, err
	}

	// The hash is of the very bytes shown, even if the file is replaced meanwhile.
	digest := sha256.New()
	source := io.TeeReader(contextReader{ctx, file}, digest)
	text, err := page(bufio.NewReaderSize(source, 64<<10), max(in.Offset, 1), in.Limit)
	if err != nil {
		return tool.Output{}, err
	}
	out := tool.Output{Text: text}
	if name, err := f.locate(in.FilePath); err == nil && info.Size() <= maxFileBytes {
		if _, err := io.Copy(io.Discard, source); err != nil {
			return tool.Output{}, err
		}
		out.Seen = map[string]string{name: fmt.Sprintf("%x", digest.Sum(nil))}
	}
	return out, nil
}

// page returns count numbered lines from first on, or as many as fit.
func page(r *bufio.Reader, first, count int) (string, error) {
	start, _ := r.Peek(sniffBytes) // short for a small file; a true error comes again below
	if isBinary(start) {
		return "[This is a binary file, so its content is not shown.]", nil
	}
	if bytes.HasPrefix(start, []byte(byteOrderMark)) {
		_, _ = r.Discard(len(byteOrderMark)) // they are in the buffer
	}
	var text strings.Builder
	for number := 1; ; number++ {
		line, err := readLine(r)
		switch atEnd := errors.Is(err, io.EOF); {
		case atEnd && number == 1:
			return "[The file is empty.]", nil
		case atEnd && number <= first:
			return fmt.Sprintf("[The file has only %d lines.]", number-1), nil
		case atEnd:
			return text.String(), nil
		case err != nil:
			return "", err
		case number-first >= count || text.Len() > maxReadBytes:
			return fmt.Sprintf("%s[There is more: go on with offset %d.]", &text, number), nil
		case number >= first:
			fmt.Fprintf(&text, "%6d\t%s\n", number, line)
		}
	}
}

// readLine holds no more of a line than the buffer does.
func readLine(r *bufio.Reader) (string, error) {
	start, more, err := r.ReadLine()
	line := cutLine(start, maxReadLineBytes)
	for more && err == nil {
		if _, more, err = r.ReadLine(); errors.Is(err, io.EOF) {
			return line, nil
		}
	}
	return line, err
}

// contextReader lets a stop interrupt the way through a huge file.
type contextReader struct {
	ctx    context.Context
	source io.Reader
}

func (r contextReader) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	return r.source.Read(p)
}
