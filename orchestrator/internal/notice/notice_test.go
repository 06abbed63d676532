package notice

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"coppice/internal/gittest"
	"coppice/internal/proc"
)

var sample = Notice{Event: "job_failed", Title: "-né", Text: "\x1b[31m$(touch x)\x00 <!channel>", Job: "nightly"}

func TestWebhook(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, format string
		statuses     []int
		want         string
		fails        bool
	}{
		{"slack", "slack", []int{200}, ` {"text":"*-né*\n$(touch x) \u0026lt;!channel\u0026gt;"}`, false},
		{"ntfy after an outage", "ntfy", []int{503, 200}, "=?UTF-8?b?LW7DqQ==?= $(touch x) <!channel>", false},
		{"refused", "ntfy", []int{404}, "=?UTF-8?b?LW7DqQ==?= $(touch x) <!channel>", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			var requests atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if got := r.Header.Get("Title") + " " + string(body); got != c.want || r.URL.Path != "/secret" {
					t.Errorf("%s got %s", r.URL, got)
				}
				w.WriteHeader(c.statuses[requests.Add(1)-1])
			}))
			defer server.Close()
			sender := Sender{Channels: Channels{Webhook: server.URL + "/${TOPIC}", Format: c.format}, Env: []string{"TOPIC=secret"}}
			if _, err := sender.Send(t.Context(), sample); (err != nil) != c.fails || int(requests.Load()) != len(c.statuses) {
				t.Errorf("got %v after %d requests", err, requests.Load())
			}
		})
	}
}

func TestARedirectThatDropsTheNoticeIsAnError(t *testing.T) {
	t.Parallel()
	for status, arrives := range map[int]bool{http.StatusMovedPermanently: false, http.StatusPermanentRedirect: true} {
		mux := http.NewServeMux()
		mux.Handle("/old", http.RedirectHandler("/new", status))
		mux.HandleFunc("/new", func(http.ResponseWriter, *http.Request) {})
		server := httptest.NewServer(mux)
		_, err := Sender{Channels: Channels{Webhook: server.URL + "/old"}}.Send(t.Context(), sample)
		if server.Close(); (err == nil) != arrives {
			t.Errorf("after %d: got %v", status, err)
		}
	}
}

func TestProgramsGetTextAsText(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, fake := range []string{"notify-send", "osascript"} {
		gittest.WriteProgram(t, filepath.Join(dir, fake), "#!/bin/sh\nprintf '%s|' \"$@\" >shown\n")
	}
	sender := Sender{
		Channels: Channels{Desktop: true, Webhook: "${UNSET}", Command: `read -r json; printf '%s|%s' "$COPPICE_TEXT" "$json" >piped`},
		Launcher: proc.NewGroup(dir), Dir: dir, Env: []string{"PATH=" + dir},
	}
	reached, err := sender.Send(t.Context(), sample)
	if err == nil || !slices.Equal(reached, []string{"desktop", "command"}) {
		t.Fatalf("reached %v: %v", reached, err)
	}
	for file, want := range map[string]string{"shown": "--|-né|$(touch x) ", "piped": `$(touch x) <!channel>|{"event":"job_failed"`} {
		if got, _ := os.ReadFile(filepath.Join(dir, file)); !strings.Contains(string(got), want) {
			t.Errorf("%s: got %q, want %q", file, got, want)
		}
	}
}
