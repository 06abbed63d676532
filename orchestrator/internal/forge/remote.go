package forge

import (
	"cmp"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"

	"coppice/internal/proc"
)

// parseRemote returns a remote's host and its repository's web address, which
// holds no credentials. The address is "" for a local path, and for an SSH alias,
// which the tools resolve only in a checkout's own remotes.
func parseRemote(remoteURL string) (host, repository string) {
	endpoint, err := transport.NewEndpoint(remoteURL)
	if err != nil || endpoint.Host == "" {
		return "", ""
	}
	host = strings.ToLower(endpoint.Host)
	web := url.URL{Scheme: "https", Host: host, Path: strings.TrimSuffix(strings.Trim(endpoint.Path, "/"), ".git")}
	switch {
	case !strings.Contains(web.Path, "/"):
		return host, ""
	case endpoint.Protocol == "http" || endpoint.Protocol == "https":
		web.Scheme = endpoint.Protocol
		if endpoint.Port != 0 {
			web.Host = net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(endpoint.Port))
		}
	case host == "ssh.github.com", strings.HasPrefix(host, "github.com-"):
		web.Host = "github.com"
	case host == "altssh.gitlab.com", strings.HasPrefix(host, "gitlab.com-"):
		web.Host = "gitlab.com"
	case !strings.Contains(host, "."):
		return host, ""
	}
	return host, web.String()
}

// gitLabHost returns the host that glab's variable or a GitLab CI job names.
func gitLabHost(env []string) string {
	address := cmp.Or(proc.Getenv(env, "GITLAB_HOST"), proc.Getenv(env, "CI_SERVER_HOST"))
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	host, _ := parseRemote(address)
	return host
}
