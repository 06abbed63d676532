package mcpclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"coppice/internal/proc"
)

const (
	// olderProtocol is the last that opens with initialize rather than server/discover.
	olderProtocol  = "2025-11-25"
	maxStderrBytes = 2_000
	probeTimeout   = 5 * time.Second
)

// link is a session, and the process behind it if there is one.
type link struct {
	session *mcp.ClientSession
	stderr  *proc.Output
	// stop ends the process and all that it started.
	stop func()
}

// connect tries the older protocol on a fresh process if need be, since some
// servers exit or fall silent at a first request that they do not know.
func connect(ctx context.Context, host Host, e Entry) (*link, error) {
	first, cancel := context.WithTimeout(ctx, host.limit("MCP_TIMEOUT", defaultStartup)/2)
	defer cancel()
	if l, err := dial(first, host, e, ""); err == nil {
		return l, nil
	}
	return dial(ctx, host, e, olderProtocol)
}

func dial(ctx context.Context, host Host, e Entry, protocol string) (*link, error) {
	l := &link{stderr: proc.NewOutput(maxStderrBytes), stop: func() {}}
	transport, err := l.open(host, e)
	if err != nil {
		return nil, err
	}
	// No capabilities: a server gets neither the model nor the user through Coppice.
	client := mcp.NewClient(&mcp.Implementation{Name: "coppice", Version: "1"}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	if l.session, err = client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: protocol}); err != nil {
		return nil, l.fail(cmp.Or(context.Cause(ctx), err))
	}
	return l, nil
}

func (l *link) open(host Host, e Entry) (mcp.Transport, error) {
	if !e.expanded.remote() {
		return l.spawn(host, e)
	}
	return &mcp.StreamableClientTransport{
		Endpoint: e.expanded.URL, DisableStandaloneSSE: true,
		HTTPClient: &http.Client{Transport: headers(e.expanded.Headers), CheckRedirect: sameOrigin},
	}, nil
}

func (l *link) spawn(host Host, e Entry) (mcp.Transport, error) {
	stdin, toServer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	fromServer, stdout, err := os.Pipe()
	if err != nil {
		closeAll(stdin, toServer)
		return nil, err
	}
	defer closeAll(stdin, stdout) // the process has its own copies
	life, kill := context.WithCancel(context.Background())
	process, err := host.Launcher.Start(life, proc.Command{
		Args: e.expanded.argv(), Dir: host.Dir, Stdin: stdin, Stdout: stdout, Stderr: l.stderr,
		Env: slices.Concat(host.Env, e.source.variables(), pairs(e.expanded.Env)),
		Unset: slices.DeleteFunc(slices.Clone(host.Keys), func(key string) bool {
			_, named := e.expanded.Env[key]
			return named
		}),
	})
	if err != nil {
		kill()
		closeAll(toServer, fromServer)
		return nil, err
	}
	l.stop = sync.OnceFunc(func() {
		kill() // first: a server that left at the end of its input would leave its children behind
		<-process.Done()
		closeAll(toServer, fromServer)
	})
	return &mcp.IOTransport{Reader: fromServer, Writer: toServer}, nil
}

func closeAll(pipes ...*os.File) {
	for _, pipe := range pipes {
		_ = pipe.Close() // pipes buffer nothing on this side, and may be closed already
	}
}

func (l *link) close() {
	l.stop()
	_ = l.session.Close() // nothing more is wanted of the server
}

func (l *link) capabilities() *mcp.ServerCapabilities {
	return cmp.Or(l.session.InitializeResult().Capabilities, &mcp.ServerCapabilities{})
}

// alive reports whether the server still answers, if only to refuse.
func (l *link) alive(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
	defer cancel()
	err := l.session.Ping(ctx, nil)
	return err == nil || answered(err)
}

// answered tells a server's own error from those that the SDK makes for a broken connection.
func answered(err error) bool {
	const clientClosing, serverClosing, undelivered = -32003, -32004, -32005
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && !errors.Is(err, mcp.ErrSessionMissing) && !slices.Contains([]int64{clientClosing, serverClosing, undelivered}, refusal.Code)
}

// fail ends the server and adds all that it printed, which is where the cause usually is.
func (l *link) fail(err error) error {
	l.stop()
	if printed := strings.TrimSpace(l.stderr.String()); printed != "" {
		return fmt.Errorf("%w; it printed: %s", err, printed)
	}
	return err
}

// headers is a transport that adds an entry's headers.
type headers map[string]string

func (h headers) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, value := range h {
		request.Header.Set(name, value)
	}
	return http.DefaultTransport.RoundTrip(request)
}

// sameOrigin keeps the headers from any host but the trusted one.
func sameOrigin(next *http.Request, via []*http.Request) error {
	const maxRedirects = 5
	if first := via[0].URL; next.URL.Scheme != first.Scheme || next.URL.Host != first.Host || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}
