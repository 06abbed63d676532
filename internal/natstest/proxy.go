package natstest

import (
	"bytes"
	"net"
	"strings"
	"sync"
	"testing"
)

// Link is one client's way to a cluster, through proxies that a test can break.
type Link struct {
	// URL takes the place of the cluster's.
	URL string

	mu     sync.Mutex
	state  LinkState
	conns  map[net.Conn]bool
	record bool
	heard  bytes.Buffer
}

// LinkState says what a link does with what it is given.
type LinkState int

// The states.
const (
	Whole LinkState = iota
	// Cut ends all connections, and refuses new ones.
	Cut
	// Silent keeps connections open and drops what is sent either way.
	Silent
	// Deaf drops what servers send, so that writes arrive and their acknowledgements do not.
	Deaf
)

// NewLink opens a proxy to each of the cluster's servers.
func (c *Cluster) NewLink(t testing.TB) *Link { return newLink(t, c.addresses()...) }

func newLink(t testing.TB, addresses ...string) *Link {
	l := &Link{conns: map[net.Conn]bool{}}
	var urls []string
	for _, address := range addresses {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = listener.Close(); l.Set(Cut) })
		urls = append(urls, "nats://"+listener.Addr().String())
		go func() {
			for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
				go l.join(client, address)
			}
		}()
	}
	l.URL = strings.Join(urls, ",")
	return l
}

// Set changes the link. Connections that have lost bytes end when it is mended.
func (l *Link) Set(state LinkState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if state == Cut || l.state != Whole {
		for conn := range l.conns {
			_ = conn.Close()
		}
		clear(l.conns)
	}
	l.state = state
}

// Record keeps all that passes from now on, and returns a function that gives it.
func (l *Link) Record() func() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.record = true
	return func() []byte {
		l.mu.Lock()
		defer l.mu.Unlock()
		return bytes.Clone(l.heard.Bytes())
	}
}

func (l *Link) join(client net.Conn, address string) {
	l.mu.Lock()
	l.conns[client] = true
	cut := l.state == Cut
	l.mu.Unlock()
	if cut {
		_ = client.Close()
		return
	}
	node, err := net.Dial("tcp", address)
	if err != nil {
		_ = client.Close()
		return
	}
	go l.pour(client, node, Deaf)
	l.pour(node, client, Silent)
}

func (l *Link) pour(to, from net.Conn, dropsAlso LinkState) {
	defer func() { _, _ = to.Close(), from.Close() }()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		l.mu.Lock()
		drops := l.state == Silent || l.state == dropsAlso
		if l.record {
			l.heard.Write(buffer[:n])
		}
		l.mu.Unlock()
		if err == nil && !drops {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}
