package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"

	"coppice/internal/proc"
)

// proxy is a sandbox's only way out. It runs outside, on listeners that were opened inside.
type proxy struct {
	life    context.Context
	outside proc.Launcher
	policy  Policy
	rules   []hostRule
	// forwarded holds the allowed services on this machine's loopback, for which clients skip a proxy.
	forwarded []hostRule
}

func newProxy(life context.Context, l proc.Launcher, p Policy, tools report) *proxy {
	x := &proxy{life: life, outside: l, policy: p, rules: append(parseDomains(p.Domains), parseRegistries(tools.urls)...)}
	taken := map[string]bool{}
	for _, rule := range x.rules {
		if at, ok := rule.loopback(); ok && ownLoopback && !taken[at.String()] && len(taken) < maxFiles-1 {
			taken[at.String()] = true
			x.forwarded = append(x.forwarded, rule)
		}
	}
	return x
}

// addresses returns where to listen inside: for each forwarded service, and last for the proxy.
func (x *proxy) addresses() (addresses []string) {
	if x.policy.Network {
		return nil
	}
	for _, rule := range x.forwarded {
		at, _ := rule.loopback()
		addresses = append(addresses, at.String())
	}
	return append(addresses, "127.0.0.1:0")
}

// serve answers on the listeners for addresses, and returns the variables that send clients there.
func (x *proxy) serve(listeners []net.Listener) (env []string) {
	if x.policy.Network {
		return slices.DeleteFunc(slices.Clone(x.policy.Env), func(v string) bool { return !proxyVariable.MatchString(v) })
	}
	for i, rule := range x.forwarded {
		go x.forward(listeners[i], net.JoinHostPort(rule.name, rule.port))
	}
	listener := listeners[len(x.forwarded)]
	server := &http.Server{Handler: x, ErrorLog: quiet, ReadHeaderTimeout: patience}
	context.AfterFunc(x.life, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"} {
		env = append(env, name+"=http://"+listener.Addr().String())
	}
	return append(env, "NO_PROXY=localhost,127.0.0.1,::1", "no_proxy=localhost,127.0.0.1,::1")
}

var quiet = log.New(io.Discard, "", 0)

func (x *proxy) forward(listener net.Listener, address string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { _ = client.Close() }()
			if server, err := dialer.DialContext(x.life, "tcp", address); err == nil {
				x.join(client, client, server)
			}
		}()
	}
}

// refusal says why the proxy will not connect.
type refusal struct{ address, why string }

func (r *refusal) Error() string {
	return fmt.Sprintf("Coppice's sandbox refuses %s: %s. The user can allow it by adding %q to sandbox.domains", r.address, r.why, r.address)
}

func (x *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect {
		r.URL.Scheme = "https"
	}
	route, err := x.route(r.Context(), r.URL)
	switch {
	case err != nil:
		fail(w, r, err)
	case r.Method == http.MethodConnect:
		x.tunnel(w, r, route)
	default:
		relay := httputil.ReverseProxy{
			Rewrite: func(*httputil.ProxyRequest) {}, Transport: route.transport(), ErrorHandler: fail, ErrorLog: quiet,
		}
		relay.ServeHTTP(w, r)
	}
}

// fail puts the reason in the status line too, which is all that most clients show of a refused tunnel.
func fail(w http.ResponseWriter, _ *http.Request, err error) {
	status := "502 Bad Gateway"
	if _, ok := errors.AsType[*refusal](err); ok {
		status = "403 " + err.Error()
	}
	if client, _, hijackErr := http.NewResponseController(w).Hijack(); hijackErr == nil {
		fmt.Fprintf(client, "HTTP/1.1 %s\r\nConnection: close\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n%s\n", status, len(err.Error())+1, err)
		_ = client.Close()
	}
}

func (x *proxy) tunnel(w http.ResponseWriter, r *http.Request, route route) {
	server, err := route.tunnel(x.life)
	if err != nil {
		fail(w, r, err)
		return
	}
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = server.Close()
		return
	}
	fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
	x.join(client, buffered, server)
}

// join copies both ways until the server has finished or the sandbox has ended.
func (x *proxy) join(client net.Conn, fromClient io.Reader, server net.Conn) {
	hangUp := func() { _ = errors.Join(client.Close(), server.Close()) }
	defer hangUp()
	defer context.AfterFunc(x.life, hangUp)()
	go func() {
		_, _ = io.Copy(server, fromClient)
		if half, ok := server.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
	}()
	_, _ = io.Copy(client, server)
}
