package lsp

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/tidwall/gjson"

	"coppice/agents/internal/tool"
	"coppice/internal/proc"
)

const (
	maxStderrBytes  = 2000
	maxMessageBytes = 32 << 20

	capabilities = `{"workspace": {"configuration": true, "workspaceFolders": true, "didChangeWatchedFiles": {"dynamicRegistration": true}},
		"textDocument": {"hover": {"contentFormat": ["markdown", "plaintext"]}, "publishDiagnostics": {"versionSupport": true},
			"documentSymbol": {"hierarchicalDocumentSymbolSupport": true}, "callHierarchy": {}}}`
)

// server is one process. Only its session uses it, but the pool may stop it while it is idle.
type server struct {
	Config
	conn   *jsonrpc2.Conn
	stderr *proc.Output
	// stop returns once the process, and all that it started, is gone.
	stop func()
	// idleSince is the pool's, and zero while the server is in use.
	idleSince time.Time

	documents
	published published
}

func (s *server) start(ctx context.Context, w tool.Workspace) error {
	stdin, toServer, err := os.Pipe()
	if err != nil {
		return err
	}
	fromServer, stdout, err := os.Pipe()
	if err != nil {
		closeAll(stdin, toServer)
		return err
	}
	life, kill := context.WithCancel(context.WithoutCancel(ctx))
	process, err := w.Start(life, proc.Command{Args: s.Argv(), Env: s.variables(), Stdin: stdin, Stdout: stdout, Stderr: s.stderr})
	if closeAll(stdout); err != nil {
		kill()
		closeAll(stdin, toServer, fromServer)
		return err
	}
	link := &pipes{LimitedReader: io.LimitedReader{R: fromServer}, WriteCloser: toServer}
	s.conn = jsonrpc2.NewConn(life, jsonrpc2.NewBufferedStream(link, codec{link: link}), s, jsonrpc2.SetLogger(log.New(s.stderr, "", 0)))
	s.stop = sync.OnceFunc(func() {
		kill() // first: a server that left at the end of its input would leave its children behind
		closeAll(toServer)
		<-process.Done()
		closeAll(stdin, fromServer) // a sandbox reads stdin for as long as the process lives
	})
	go func() {
		<-process.Done()
		s.stop()
	}()
	return s.initialize(ctx, w.Dir())
}

func (s *server) initialize(ctx context.Context, dir string) error {
	type folder struct {
		URI  string `json:"uri"`
		Name string `json:"name"`
	}
	// No process id: the server would look for it in vain inside the sandbox, and leave.
	_, err := call(ctx, s, "initialize", struct {
		Process      *int            `json:"processId"`
		Root         string          `json:"rootUri"`
		Folders      []folder        `json:"workspaceFolders"`
		Capabilities json.RawMessage `json:"capabilities"`
		Options      json.RawMessage `json:"initializationOptions,omitempty"`
	}{nil, toURI(dir), []folder{{toURI(dir), "worktree"}}, json.RawMessage(capabilities), s.Options})
	if err == nil {
		err = notify(ctx, s, "initialized", struct{}{})
	}
	if err == nil && s.Settings != nil {
		err = notify(ctx, s, "workspace/didChangeConfiguration", map[string]json.RawMessage{"settings": s.Settings})
	}
	return err
}

// call ends the server if ctx ends first, since a write to one that is stuck would never return. So does notify.
func call[Params any](ctx context.Context, s *server, method string, params Params) (gjson.Result, error) {
	defer context.AfterFunc(ctx, s.stop)()
	var result json.RawMessage
	err := s.conn.Call(ctx, method, params, &result)
	return gjson.ParseBytes(result), err
}

func notify[Params any](ctx context.Context, s *server, method string, params Params) error {
	defer context.AfterFunc(ctx, s.stop)()
	return s.conn.Notify(ctx, method, params)
}

// Handle implements jsonrpc2.Handler. It grants nothing: a server cannot edit files through Coppice.
func (s *server) Handle(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) {
	var params gjson.Result
	if request.Params != nil {
		params = gjson.ParseBytes(*request.Params)
	}
	answer := "null"
	switch request.Method {
	case "textDocument/publishDiagnostics":
		s.published.take(params)
	case "workspace/applyEdit":
		answer = `{"applied": false}`
	case "workspace/configuration":
		var sections []string
		for _, item := range params.Get("items").Array() {
			sections = append(sections, s.section(item.Get("section").String()))
		}
		answer = "[" + strings.Join(sections, ",") + "]"
	}
	if !request.Notif { // in the background, or a full pipe would stop the reading too
		go func() { _ = conn.Reply(ctx, request.ID, json.RawMessage(answer)) }()
	}
}

func (s *server) section(name string) string {
	found := gjson.ParseBytes(s.Settings)
	if name != "" {
		found = found.Get(name)
	}
	if !found.Exists() {
		return "null"
	}
	return found.Raw
}

func (s *server) gone() bool {
	select {
	case <-s.conn.DisconnectNotify():
		return true
	default:
		return false
	}
}

// explain adds what a server that has ended printed, which is where the cause usually is.
func (s *server) explain(err error) error {
	if printed := strings.TrimSpace(s.stderr.String()); printed != "" {
		return fmt.Errorf("%s: %w; it printed: %s", s.Name, err, printed)
	}
	return fmt.Errorf("%s: %w", s.Name, err)
}

type pipes struct {
	io.LimitedReader
	io.WriteCloser
}

// codec bounds each message.
type codec struct {
	jsonrpc2.VSCodeObjectCodec
	link *pipes
}

func (c codec) ReadObject(stream *bufio.Reader, into any) error {
	c.link.N = maxMessageBytes
	return c.VSCodeObjectCodec.ReadObject(stream, into)
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // pipes buffer nothing on this side, and may be closed already
	}
}
