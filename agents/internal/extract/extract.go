// Package extract turns images, PDFs and web pages into what a model can take. Their parsers
// run in a child process, so that no file can hang the daemon or use up its memory.
package extract

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"coppice/agents/internal/chat"
	"coppice/internal/proc"
)

const (
	// childArgument makes any binary that links this package the child.
	childArgument = "__extract"
	timeout       = time.Minute
	maxHeapBytes  = 1 << 30
	// maxTextBytes bounds what the child hands back.
	maxTextBytes = 4 << 20
)

// children bounds the memory that all agents' documents take together.
var children = semaphore.NewWeighted(4)

// Content is what a document gave.
type Content struct {
	Text  string
	Media []chat.Media
}

// job is the child's second argument. The document is its input.
type job struct {
	Format                  string
	Pages, URL, ContentType string
}

type outcome struct {
	Content
	Failure string
}

func (j job) run(ctx context.Context, l proc.Launcher, document []byte) (Content, error) {
	self, err := os.Executable()
	if err != nil {
		return Content{}, err
	}
	if err := children.Acquire(ctx, 1); err != nil {
		return Content{}, err
	}
	defer children.Release(1)
	argument, _ := json.Marshal(j) // text always has an encoding
	var stdout bytes.Buffer
	var got outcome
	err = proc.Run(ctx, l, proc.Command{
		Args: []string{self, childArgument, string(argument)}, Env: []string{"GORACE=atexit_sleep_ms=0"},
		Stdin: bytes.NewReader(document), Stdout: &stdout, Timeout: timeout,
	})
	if _, exited := errors.AsType[*proc.ExitError](err); exited {
		err = errors.New("it is damaged, or needs too much memory")
	} else if err == nil {
		err = json.Unmarshal(stdout.Bytes(), &got)
	}
	if got.Failure != "" {
		err = errors.New(got.Failure)
	}
	if err != nil {
		return Content{}, fmt.Errorf("read the %s: %w", j.Format, err)
	}
	return got.Content, nil
}

func init() {
	if len(os.Args) != 3 || os.Args[1] != childArgument {
		return
	}
	stdout := os.Stdout
	os.Stdout = os.Stderr // the PDF library prints its doubts
	debug.SetMaxStack(64 << 20)
	debug.SetMemoryLimit(maxHeapBytes * 3 / 4)
	go exitWhenLarge()
	content, err := serve(os.Args[2])
	if len(content.Text) > maxTextBytes {
		content.Text = strings.ToValidUTF8(content.Text[:maxTextBytes], "") + "\n[The rest is left out.]"
	}
	got := outcome{Content: content}
	if err != nil {
		got.Failure = chat.Clip(err.Error(), 500)
	}
	if json.NewEncoder(stdout).Encode(got) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(argument string) (Content, error) {
	var j job
	var document bytes.Buffer
	_, err := document.ReadFrom(os.Stdin)
	if err = errors.Join(err, json.Unmarshal([]byte(argument), &j)); err != nil {
		return Content{}, err
	}
	switch j.Format {
	case pdfFormat:
		return readPDF(document.Bytes(), j.Pages)
	case imageFormat:
		return readImage(document.Bytes())
	}
	return readPage(document.Bytes(), j.URL, j.ContentType)
}

// exitWhenLarge stands in for a limit on memory, which macOS does not enforce.
func exitWhenLarge() {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range time.Tick(20 * time.Millisecond) {
		if metrics.Read(heap); heap[0].Value.Uint64() > maxHeapBytes {
			os.Exit(1)
		}
	}
}
