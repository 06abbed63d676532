//go:build linux

package sandbox

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"sync/atomic"
	"testing"
)

// A test's own binary is the server that a command starts.
func TestMain(m *testing.M) {
	if address := os.Getenv("SERVE_AT"); address != "" {
		panic(http.ListenAndServe(address, http.FileServer(http.Dir("."))))
	}
	os.Exit(m.Run())
}

// site serves its name, and counts its visitors.
func site(t *testing.T, name string) (address string, visits *atomic.Int32) {
	visits = &atomic.Int32{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		visits.Add(1)
		fmt.Fprint(w, name)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), visits
}

func TestAServerAnswersInTheNextCommand(t *testing.T) {
	t.Parallel()
	self, _ := os.Executable()
	r := newRig(t, nil)
	r.want("echo page >page; SERVE_AT=127.0.0.1:8123 "+self+" >/dev/null 2>&1 &", "")
	r.want("until curl -s http://127.0.0.1:8123/page; do sleep 0.01; done", "page")
}

func TestNetwork(t *testing.T) {
	t.Parallel()
	registry, _ := site(t, "registry")
	named, _ := site(t, "named")
	other, visits := site(t, "other")
	wild, wildVisits := site(t, "wild")
	r := newRig(t, func(r *rig) {
		r.files.Write("home/.npmrc", "//"+registry+"/:_authToken=hush\n")
		r.files.Write("bin/npm", "#!/bin/sh\necho '{\"registry\": \"http://u:hush@"+registry+"/\", \"_auth\": \"hush\"}'\n")
		r.policy.Env[1] += ":" + r.root + "/bin"
		r.policy.Domains = []string{named, "*" + strings.TrimPrefix(wild, "127.0.0.1")}
	})
	r.want("cat ~/.npmrc $NPM_CONFIG_USERCONFIG", "registry=http://"+registry+"/")
	for _, way := range []string{"curl -sS ", "curl -sS --noproxy '' ", "curl -sSp --noproxy '' "} {
		r.want(way+registry, "registry")
		r.want(way+named, "named")
	}
	r.refuses("curl -sS "+other, "connect")
	r.refuses("curl -sS --fail-with-body --noproxy '' "+other, "sandbox.domains")
	r.refuses("curl -sSvp --noproxy '' "+other, "sandbox.domains")
	r.refuses("curl -sS --fail-with-body --noproxy '' "+wild, "wildcard")
	r.refuses("curl -sSvp --noproxy '' "+strings.Replace(wild, "127.0.0.1", "localhost", 1), "wildcard")
	if n := visits.Load() + wildVisits.Load(); n > 0 {
		t.Errorf("%d requests got through", n)
	}
	newRig(t, func(r *rig) { r.policy.Network = true }).want("curl -sS "+other, "other")
}

func TestUpstreamProxy(t *testing.T) {
	t.Parallel()
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		said := r.Method + " " + r.Host + " " + r.Header.Get("Proxy-Authorization")
		if r.Method != http.MethodConnect {
			fmt.Fprint(w, said)
			return
		}
		conn, client, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
		_, _ = http.ReadRequest(client.Reader)
		fmt.Fprint(conn, "HTTP/1.0 200 OK\r\n\r\n"+said)
		_ = conn.Close()
	}))
	t.Cleanup(upstream.Close)
	r := newRig(t, func(r *rig) {
		r.policy.Env = append(r.policy.Env, "ALL_PROXY=http://u:p@"+upstream.Listener.Addr().String())
		r.policy.Domains = []string{"packages.test"}
	})
	r.want("curl -sS http://packages.test/", "GET packages.test Basic dTpw")
	r.want("curl -sSp http://packages.test/", "CONNECT packages.test:80 Basic dTpw")
}

func TestHostRules(t *testing.T) {
	t.Parallel()
	rules := parseDomains([]string{"A.test", "*.b.test", "c.test:8443"})
	for address, want := range map[string]grant{
		"a.test. 443": anyAddress, "a.test 22": refused, "x.a.test 443": refused, "x.y.b.test 80": publicOnly,
		"b.test 443": refused, "xb.test 443": refused, "c.test 8443": anyAddress, "c.test 443": refused,
	} {
		if name, port, _ := strings.Cut(address, " "); judge(rules, name, port) != want {
			t.Errorf("%s: want %d", address, want)
		}
	}
	for ip, want := range map[string]bool{"203.0.113.9": true, "10.1.2.3": false, "::ffff:127.0.0.2": false, "0.0.0.0": false, "fe80::9": false, "100.64.0.9": false} {
		if isPublic(netip.MustParseAddr(ip)) != want {
			t.Errorf("%s: want %t", ip, want)
		}
	}
}
