// Package dashboard serves `coppice ui`: an embedded page, and the requests
// that it makes of an orchestrator.Client.
package dashboard

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"coppice/orchestrator"
)

//go:embed page
var embedded embed.FS

// Server is one repository's dashboard.
type Server struct {
	client   *orchestrator.Client
	listener net.Listener
	// token is in no file, address or cookie: only here, and in the tabs that were let in.
	token    string
	links    tickets[struct{}]
	previews tickets[orchestrator.Artifact]
	// forwarder is the file that leads a browser to its link.
	forwarder atomic.Pointer[string]
}

// Listen takes a port on loopback, or any for zero, and starts the daemon.
func Listen(ctx context.Context, client *orchestrator.Client, port uint16) (*Server, error) {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return nil, &orchestrator.InputError{Err: fmt.Errorf("%w; choose another --port, or leave it out", err)}
	}
	s := &Server{client: client, listener: listener, token: rand.Text()}
	if err := s.startDaemon(ctx, action{}); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return s, nil
}

// Link returns an address that lets one browser in. Its secret is in the fragment, which browsers do not send.
func (s *Server) Link() string {
	return fmt.Sprintf("http://%s/#enter=%s", s.listener.Addr(), s.links.issue(struct{}{}))
}

// Serve answers until ctx ends, which is no error.
func (s *Server) Serve(ctx context.Context) error {
	defer s.removeForwarder()
	page, err := fs.Sub(embedded, "page")
	if err != nil {
		return err
	}
	api := http.NewServeMux()
	s.routeReads(api)
	s.routeStreams(api)
	s.routeActions(api)
	mux := http.NewServeMux()
	mux.Handle("/api/", s.withToken(api))
	mux.HandleFunc("POST /enter", s.enter)
	mux.HandleFunc("GET /preview/{ticket}", s.preview)
	mux.Handle("/", http.FileServerFS(page))

	server := &http.Server{Handler: guard(mux), ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })() // Serve reports what matters
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// statusOf lets the page tell a mistake from a daemon that is away.
func statusOf(err error) int {
	if _, bad := errors.AsType[*orchestrator.InputError](err); bad {
		return http.StatusBadRequest
	} else if errors.Is(err, orchestrator.ErrNoDaemon) {
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

func fail(w http.ResponseWriter, err error) { http.Error(w, err.Error(), statusOf(err)) }

func badRequest(format, word string) error {
	return &orchestrator.InputError{Err: fmt.Errorf(format, word)}
}
