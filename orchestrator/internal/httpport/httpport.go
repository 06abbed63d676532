// Package httpport keeps a handler on whichever TCP port the configuration names.
package httpport

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"strings"
	"time"
)

// Port serves nothing until Follow is called. It is not safe for concurrent use.
type Port struct {
	// What names the things served, in the plural.
	What    string
	Handler http.Handler
	Log     *log.Logger

	setting string
	socket  net.Listener
	server  *http.Server
	err     error
}

// Follow serves on HOST:PORT, on loopback if the setting names no host, and nowhere for "".
// Called again with the same setting, it tries again for a port that was taken.
func (p *Port) Follow(setting string) {
	known := setting == p.setting
	if known && p.err == nil {
		return
	}
	if p.server != nil {
		_ = p.server.Close() // a request that is cut off is repeated
		_ = p.socket.Close() // Serve may not have taken it yet
	}
	if p.setting, p.server, p.err = setting, nil, nil; setting == "" {
		return
	}
	if port := strings.TrimPrefix(setting, ":"); !strings.Contains(port, ":") {
		setting = "127.0.0.1:" + port
	}
	socket, err := net.Listen("tcp", setting)
	if err != nil {
		if p.err = fmt.Errorf("serve %s: %w", p.What, err); !known {
			p.Log.Print(p.err)
		}
		return
	}
	server := &http.Server{
		Handler: p.Handler, ErrorLog: p.Log,
		ReadTimeout: 30 * time.Second, WriteTimeout: time.Minute, MaxHeaderBytes: 32 << 10,
	}
	p.socket, p.server = socket, server
	go func() { _ = server.Serve(socket) }() // it ends with Close
	p.Log.Printf("%s are served at http://%s", p.What, socket.Addr())
}

// Address returns where it listens, or "" and any reason why it cannot.
func (p *Port) Address() (string, error) {
	if p.server == nil {
		return "", p.err
	}
	return p.socket.Addr().String(), nil
}

// Close stops listening, and drops open connections.
func (p *Port) Close() { p.Follow("") }
