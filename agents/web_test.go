package agents

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"coppice/agents/internal/tooltest"
)

// site is on loopback, by its number and by the name localhost.
type site struct {
	byNumber, byName string
	secretHits       atomic.Int32
}

func newSite(t *testing.T) *site {
	t.Helper()
	s, mux := &site{}, http.NewServeMux()
	serve := func(path, contentType, body string) {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			fmt.Fprint(w, body)
		})
	}
	serve("/page", "text/html; charset=iso-8859-1", `<script>unseen()</script><h1>Caf`+"\xe9"+`</h1><a href="next">On</a><img alt="Logo" src="data:unseen">`+
		`<table><tr><th>a<th>b<tr><td>1<td>2</table>`)
	serve("/long", "text/plain", strings.Repeat("é", 30_000)+"<b>end")
	serve("/huge", "text/plain", strings.Repeat("x", 11<<20))
	serve("/zip", "application/zip", "PK\x03\x04")
	serve("/image", "application/octet-stream", tooltest.PNG(3, 2))
	serve("/paper", "application/pdf", tooltest.PDF("(Abstract) Tj"))
	mux.HandleFunc("/secret", func(w http.ResponseWriter, _ *http.Request) {
		s.secretHits.Add(1)
		fmt.Fprint(w, "the secret")
	})
	mux.Handle("/moved", http.RedirectHandler("/page", http.StatusFound))
	mux.Handle("/loop", http.RedirectHandler("/loop", http.StatusFound))
	mux.HandleFunc("/away", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, s.byName+"/secret", http.StatusFound)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.byNumber, s.byName = server.URL, strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	return s
}

func fetches(urls ...string) (r reply) {
	for _, url := range urls {
		r.Calls = append(r.Calls, calls("WebFetch", fmt.Sprintf(`{"url":%q,"prompt":"What is it?"}`, url)).Calls...)
	}
	return r
}

// withRules takes rules such as "allow WebFetch".
func (f *fixture) withRules(mode string, rules ...string) {
	f.t.Helper()
	sources := KitSources{Env: f.Env}
	for _, r := range rules {
		decision, text, _ := strings.Cut(r, " ")
		sources.Rules = append(sources.Rules, Rule{Decision: decision, Text: text, Source: "the test"})
	}
	var err error
	if f.Kit, err = LoadKit(sources); err != nil {
		f.t.Fatal(err)
	}
	f.Authority = NewAuthority(mode, false)
}

const allowSite = "allow WebFetch(domain:127.0.0.1)"

func TestWebFetch(t *testing.T) {
	t.Parallel()
	u := newSite(t).byNumber
	f := newFixture(t, fetches(u+"/moved", u+"/image", u+"/paper"), fetches(u+"/long"), calls("WebFetch", `{"url":"`+u+`/long","offset":30000}`),
		fetches(u+"/absent", u+"/huge", u+"/zip", u+"/loop", "ftp://127.0.0.1/"), reply{Text: "Done."})
	f.withRules("plan", allowSite)
	f.Type = builtinTypes()[1]
	f.finishes("Done.")
	f.told(1, "From "+u+"/page", "# Café", "[On]("+u+"/next)", "| a | b |", "| 1 | 2 |", "3×2 pixels", "Abstract")
	f.shows(1, "image/png", "application/pdf")
	if strings.Contains(f.request(1).LastText, "unseen") {
		t.Errorf("got %s", f.request(1).LastText)
	}
	f.told(2, "é\n[There is more, 30006 characters in all: go on with offset 30000.]")
	f.told(3, "]\n<b>end")
	f.told(4, "404 Not Found", "over 10 MiB", "application/zip", "more than 10 redirects", "begin with https://")
}

func TestWebFetchKeepsToTheRules(t *testing.T) {
	t.Parallel()
	const private = "localhost is a local or private address"
	for name, tt := range map[string]struct {
		mode     string
		rules    []string
		redirect bool
		told     string
	}{
		"named":               {"default", []string{"allow WebFetch(domain:localhost)"}, false, "the secret"},
		"approved once":       {"acceptEdits", nil, false, private},
		"bypass":              {"bypass", nil, false, private},
		"wildcard":            {"default", []string{"allow WebFetch(domain:*)", "allow WebFetch"}, false, private},
		"redirect, named":     {"default", []string{allowSite, "allow WebFetch(domain:localhost)"}, true, "the secret"},
		"redirect, denied":    {"bypass", []string{allowSite, "allow WebFetch(domain:localhost)", "deny WebFetch(domain:ｌocalhost)"}, true, "refused by WebFetch(domain:"},
		"redirect, no rule":   {"default", []string{allowSite}, true, "to follow, call WebFetch with http://localhost"},
		"redirect to private": {"default", []string{allowSite, "allow WebFetch"}, true, private},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			f := newFixture(t, fetches(map[bool]string{false: s.byName + "/secret", true: s.byNumber + "/away"}[tt.redirect]), reply{Text: "Done."})
			f.withRules(tt.mode, tt.rules...)
			var suggested string
			f.Ask = func(_ context.Context, q Question) (Answer, error) {
				suggested = q.Rule
				return Answer{Approved: true}, nil
			}
			f.finishes("Done.")
			f.told(1, tt.told)
			if reached := s.secretHits.Load() > 0; reached != (tt.told == "the secret") {
				t.Errorf("the page was reached: %t", reached)
			}
			if (suggested == "WebFetch(domain:localhost)") != (name == "approved once") {
				t.Errorf("a person was offered %q", suggested)
			}
		})
	}
}

func TestWebSearchEngines(t *testing.T) {
	t.Parallel()
	const results = `[{"title":"Kept &amp; shown","url":"https://a.docs.test/1","%s":"An <strong>excerpt</strong>"},
		{"title":"Blocked","url":"https://old.docs.test/"},{"title":"Lookalike","url":"https://notdocs.test/"}]`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch asked := r.FormValue("q") == "a&b site:docs.test"; {
		case asked && r.URL.Path == "/search" && r.FormValue("format") == "json" && r.Header.Get("X-Subscription-Token") == "":
			fmt.Fprintf(w, `{"results":`+results+"}", "content")
		case asked && r.URL.Path == "/brave" && r.Header.Get("X-Subscription-Token") == "key":
			fmt.Fprintf(w, `{"web":{"results":`+results+"}}", "description")
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	const found = "]\n1. Kept & shown\n   https://a.docs.test/1\n   An excerpt"
	for engine, want := range map[SearchEngine]string{
		{Name: "searxng", URL: server.URL + "/"}: found, {Name: "brave", URL: server.URL + "/brave"}: found,
		{Name: "searxng", URL: server.URL + "/other"}: "search.formats", {Name: "searxng"}: "which searxng needs",
	} {
		f := newFixture(t, calls("WebSearch", `{"query":"a&b","allowed_domains":["*.docs.test"],"blocked_domains":["old.docs.test"]}`), reply{Text: "Done."})
		f.Env, f.Kit = append(f.Env, "BRAVE_API_KEY=key"), &Kit{sources: KitSources{Search: engine}}
		f.finishes("Done.")
		if got := f.request(1).LastText; !strings.HasSuffix(got, want) {
			t.Errorf("%v gave %q", engine, got)
		}
	}
}
