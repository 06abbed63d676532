package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"

	"coppice/internal/proc"
)

var (
	dialer = net.Dialer{Timeout: patience}
	// oddNumber is a name, such as 0x7f.1, that other programs take for an address.
	oddNumber     = regexp.MustCompile(`(?i)(^|\.)(\d+|0x[\da-f]*)\.?$`)
	proxyVariable = regexp.MustCompile(`(?i)^(https?|all|no)_proxy=`)
)

// route is an allowed way to one host.
type route struct {
	address string
	grant   grant
	// upstream is the user's own proxy, or nil.
	upstream *url.URL
}

func (x *proxy) route(ctx context.Context, to *url.URL) (r route, err error) {
	name, port := to.Hostname(), portOf(to)
	r = route{address: net.JoinHostPort(name, port), grant: judge(x.rules, name, port)}
	if r.grant == refused {
		tools, err := askTools(x.life, x.outside, x.policy.Env, false)
		if err != nil {
			return r, err
		}
		if r.grant = judge(parseRegistries(tools.urls), name, port); r.grant == refused {
			return r, &refusal{r.address, "it is not an allowed host"}
		}
	}
	return r.through(ctx, x.policy.Env, to)
}

// through returns r with the user's own proxy, if env names one for the host.
func (r route) through(ctx context.Context, env []string, to *url.URL) (_ route, err error) {
	if r.upstream, err = upstreamFor(env, to); err != nil || r.upstream == nil || r.grant == anyAddress {
		return r, err
	}
	// The upstream proxy will resolve the name itself, and may know names that we do not.
	ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", to.Hostname())
	if len(ips) == 0 && oddNumber.MatchString(to.Hostname()) || slices.ContainsFunc(ips, func(ip netip.Addr) bool { return !isPublic(ip) }) {
		return r, r.notPublic()
	}
	return r, nil
}

func upstreamFor(env []string, to *url.URL) (*url.URL, error) {
	either := func(lower, upper string) string { return cmp.Or(proc.Getenv(env, lower), proc.Getenv(env, upper)) }
	all := either("all_proxy", "ALL_PROXY")
	config := httpproxy.Config{
		HTTPProxy: cmp.Or(either("http_proxy", "HTTP_PROXY"), all), HTTPSProxy: cmp.Or(either("https_proxy", "HTTPS_PROXY"), all),
		NoProxy: either("no_proxy", "NO_PROXY"),
	}
	return config.ProxyFunc()(to)
}

func (r route) notPublic() error {
	return &refusal{r.address, "a wildcard does not allow a local or private address"}
}

// dial checks the very address that it connects to, so a name cannot change in between.
func (r route) dial(ctx context.Context, network, address string) (net.Conn, error) {
	d := dialer
	if r.grant == publicOnly && r.upstream == nil {
		d.Control = func(_, resolved string, _ syscall.RawConn) error {
			if at, err := netip.ParseAddrPort(resolved); err != nil || !isPublic(at.Addr()) {
				return r.notPublic()
			}
			return nil
		}
	}
	return d.DialContext(ctx, network, address)
}

func (r route) transport() *http.Transport {
	return &http.Transport{Proxy: http.ProxyURL(r.upstream), DialContext: r.dial, DisableKeepAlives: true, DisableCompression: true}
}

// tunnel returns a connection to the host.
func (r route) tunnel(ctx context.Context) (net.Conn, error) {
	if r.upstream == nil {
		return r.dial(ctx, "tcp", r.address)
	}
	if r.upstream.Scheme != "http" && r.upstream.Scheme != "https" {
		return nil, fmt.Errorf("the sandbox cannot tunnel through a %s proxy", r.upstream.Scheme)
	}
	conn, err := r.dial(ctx, "tcp", net.JoinHostPort(r.upstream.Hostname(), portOf(r.upstream)))
	if err != nil {
		return nil, err
	}
	if r.upstream.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: r.upstream.Hostname()})
	}
	if err := r.askUpstream(conn); err != nil {
		return nil, errors.Join(fmt.Errorf("tunnel through %s: %w", r.upstream.Host, err), conn.Close())
	}
	return conn, nil
}

func (r route) askUpstream(conn net.Conn) error {
	connect := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: r.address}, Host: r.address, Header: http.Header{}}
	if user := r.upstream.User; user != nil {
		password, _ := user.Password()
		connect.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := errors.Join(conn.SetDeadline(time.Now().Add(patience)), connect.Write(conn)); err != nil {
		return err
	}
	// The buffer swallows nothing: in HTTP and TLS, the client speaks first.
	response, err := http.ReadResponse(bufio.NewReader(conn), connect) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return err
	} else if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return conn.SetDeadline(time.Time{})
}
