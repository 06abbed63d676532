package dashboard

import (
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// pagePolicy allows only the embedded files, and takes from scripts every way of making text into markup.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; frame-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// guard keeps other sites out. The host stops one that points its own name at
// loopback; its port is free, so that a tunnel can use another.
func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", pagePolicy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		host, origin := (&url.URL{Host: r.Host}).Hostname(), r.Header.Get("Origin")
		switch {
		case host != "127.0.0.1" && host != "localhost":
			http.Error(w, "the dashboard answers only as 127.0.0.1 or localhost", http.StatusForbidden)
		case origin != "http://"+r.Host && (origin != "" || r.Method != http.MethodGet):
			http.Error(w, "the request did not come from the dashboard's page", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// withToken wants the token in a header. A cookie would go to every port of this host, an agent's server included.
func (s *Server) withToken(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(bearer(r)), []byte(s.token)) != 1 {
			http.Error(w, "open a link from `coppice ui`", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// enter trades a link's secret for the token. What stays in a browser's history, or in a log, is then worth nothing.
func (s *Server) enter(w http.ResponseWriter, r *http.Request) {
	if _, valid := s.links.redeem(bearer(r)); !valid {
		http.Error(w, "the link has been used, or is too old", http.StatusUnauthorized)
		return
	}
	fmt.Fprint(w, s.token)
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}
