package sandbox

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// hostRule allows a host, or with a leading "*" many. Without a port it allows the web's two.
type hostRule struct{ name, port string }

func parseDomains(domains []string) (rules []hostRule) {
	for _, domain := range domains {
		name, port, err := net.SplitHostPort(domain)
		if err != nil {
			name = domain
		}
		rules = append(rules, hostRule{canonical(name), port})
	}
	return rules
}

func parseRegistries(urls []string) (rules []hostRule) {
	for _, address := range urls {
		if u, err := url.Parse(address); err == nil && u.Hostname() != "" && !strings.Contains(u.Host, "*") {
			rules = append(rules, hostRule{canonical(u.Hostname()), portOf(u)})
		}
	}
	return rules
}

func portOf(u *url.URL) string {
	return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
}

func canonical(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".") }

// grant is how far a host is allowed.
type grant int

const (
	refused    grant = iota
	publicOnly       // by a wildcard: whoever owns such a name chooses its address
	anyAddress       // by its own name
)

func judge(rules []hostRule, name, port string) (g grant) {
	name = canonical(name)
	for _, rule := range rules {
		switch {
		case rule.port != port && (rule.port != "" || port != "80" && port != "443"):
		case rule.name == "*" || strings.HasPrefix(rule.name, "*.") && strings.HasSuffix(name, rule.name[1:]):
			g = publicOnly
		case rule.name == name:
			return anyAddress
		}
	}
	return g
}

// loopback returns where a client inside would look for the rule's host, if that is on loopback.
func (r hostRule) loopback() (netip.AddrPort, bool) {
	name := r.name
	if name == "localhost" {
		name = "127.0.0.1"
	}
	at, err := netip.ParseAddrPort(net.JoinHostPort(name, r.port))
	return at, err == nil && at.Addr().IsLoopback() && at.Port() >= 1024 // lower ports take a capability
}

// unroutable holds the ranges that lead to no public host and that netip calls global.
var unroutable = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("240.0.0.0/4"), netip.MustParsePrefix("64:ff9b::/32"),
}

// isPublic reports whether ip is neither this machine's nor a private network's.
func isPublic(ip netip.Addr) bool {
	ip = ip.Unmap().WithZone("")
	if !ip.IsGlobalUnicast() || ip.IsPrivate() || slices.ContainsFunc(unroutable, func(p netip.Prefix) bool { return p.Contains(ip) }) {
		return false
	}
	own, err := net.InterfaceAddrs()
	return err == nil && !slices.ContainsFunc(own, func(a net.Addr) bool { return strings.HasPrefix(a.String(), ip.String()+"/") })
}
