package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
)

func TestDashboardLetsInOnlyItsOwnPage(t *testing.T) {
	t.Parallel()
	r := newUIRepo(t)
	origin, secret, _ := strings.Cut(r.link, "/#enter=")
	ask := func(want int, method, path, body string, headers ...string) string {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), method, origin+path, strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		for _, header := range headers {
			name, value, _ := strings.Cut(header, ": ")
			request.Header.Set(name, value)
		}
		request.Host = request.Header.Get("Host")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = response.Body.Close() }()
		text, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != want || !strings.Contains(response.Header.Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s %s with %q: %s, want %d: %s %v", method, path, headers, response.Status, want, text, err)
		}
		return string(text)
	}

	// The browser gets the link in a file that agents cannot read, and not as an argument.
	r.await("test -f .git/opened")
	forwarder := strings.TrimSpace(r.Read(".git/opened"))
	if page, err := os.ReadFile(forwarder); err != nil || !strings.Contains(string(page), r.link) || strings.Contains(forwarder, secret) {
		t.Errorf("the browser was given %s, which holds %q: %v", forwarder, page, err)
	}
	r.Sh("coppice permissions check Read " + forwarder + " | grep ^deny")

	own := "Origin: " + origin
	ask(http.StatusUnauthorized, "GET", "/api/overview", "", "Authorization: Bearer "+secret)
	token := "Authorization: Bearer " + ask(http.StatusOK, "POST", "/enter", "", own, "Authorization: Bearer "+secret)
	ask(http.StatusUnauthorized, "POST", "/enter", "", own, "Authorization: Bearer "+secret)
	ask(http.StatusOK, "GET", "/api/overview", "", token)
	ask(http.StatusUnauthorized, "GET", "/api/overview", "")
	ask(http.StatusUnauthorized, "GET", "/preview/unknown", "", token)
	ask(http.StatusForbidden, "GET", "/api/overview", "", token, "Host: example.com")

	run := strings.TrimSpace(r.Sh(`coppice run --agent general-purpose 'Wait for leave' --detach --ask 'Bash(touch:*)'`))
	r.await("coppice inbox | grep approval")
	approval := fmt.Sprintf(`{"id": "%s-1", "scope": "once"}`, run)
	ask(http.StatusUnauthorized, "POST", "/api/approve", approval, own)
	ask(http.StatusForbidden, "POST", "/api/approve", approval, token)
	ask(http.StatusForbidden, "POST", "/api/approve", approval, token, "Origin: http://127.0.0.1:1")
	ask(http.StatusForbidden, "POST", "/api/approve", approval, token, "Origin: null")
	ask(http.StatusMethodNotAllowed, "GET", "/api/approve", approval, token)
	ask(http.StatusBadRequest, "POST", "/api/approve", strings.Replace(approval, "once", "", 1), token, own)
	ask(http.StatusBadRequest, "POST", "/api/stop", "{}", token, own)
	ask(http.StatusBadRequest, "GET", "/api/gate-log?number=../daemon.log", "", token)
	ask(http.StatusBadRequest, "GET", "/api/gate-log?number=1", "", token)
	ask(http.StatusOK, "POST", "/api/approve", approval, token, own)
	r.Sh("coppice wait && test -f asked")
}
