package agents

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"coppice/agents/internal/tooltest"
	"coppice/internal/playback"
)

const readImage = `{"file_path":"a.png"}`

func (f *fixture) shows(request int, want ...string) {
	f.t.Helper()
	if got := f.request(request).Media; !slices.Equal(got, want) {
		f.t.Errorf("request %d shows %q, want %q", request, got, want)
	}
}

func TestProvidersShowMedia(t *testing.T) {
	t.Parallel()
	forEachAPI(t, func(t *testing.T, start func(...reply) *fixture) {
		f := start(calls("Read", readImage, "Read", `{"file_path":"a.pdf"}`), calls("LS", "{}"), reply{Text: "Done."})
		f.slot.Repo.Write("a.png", tooltest.PNG(3, 2))
		f.slot.Repo.Write("a.pdf", tooltest.PDF("(Terms) Tj"))
		f.MaxTurns = 2
		if _, err := f.run(); !errors.Is(err, ErrTurnLimit) {
			t.Fatal(err)
		}
		f.finishes("Done.") // from the stored transcript
		f.told(1, "3×2 pixels", "Terms")
		want := []string{"image/png", "application/pdf"}
		if f.request(0).API == "chat" {
			want = want[:1]
		}
		f.shows(1, want...)
		f.shows(2, want...)
		entries, _ := f.store.Load(t.Context())
		if !slices.ContainsFunc(entries, func(e Entry) bool { return strings.Contains(e.Text(), "pixels.]\n  [attached: image/png, ") }) {
			t.Error("the log does not mention the image")
		}
	})
}

func TestProvidersGoOnWithoutMediaThatAreRefused(t *testing.T) {
	t.Parallel()
	forEachAPI(t, func(t *testing.T, start func(...reply) *fixture) {
		look := calls("Read", readImage)
		f := start(look, look, reply{Status: 400}, calls("LS", "{}"), reply{Status: 404}, calls("LS", "{}"), reply{Text: "Done."})
		f.slot.Repo.Write("a.png", tooltest.PNG(3, 2))
		if _, err := f.run(); !errors.As(err, new(*ModelError)) {
			t.Fatal(err)
		}
		f.shows(2, "image/png", "image/png")
		f.shows(3, "image/png") // the one that its thinking is bound to
		f.told(3, "cannot be shown to you")
		f.Model = "p/another"
		f.finishes("Done.")
		f.shows(5)
	})
}

func TestProvidersCompactTooManyImages(t *testing.T) {
	t.Parallel()
	forEachAPI(t, func(_ *testing.T, start func(...reply) *fixture) {
		f := start(reply{Text: "A summary."}, reply{Text: "Done."})
		f.slot.Repo.Write("a.png", tooltest.PNG(3, 2))
		one := tooltest.Call(f.t, newActor(f.Agent, nil).builtinTools(), "Read", readImage)
		one.ID, one.Media = "call_of_read", slices.Repeat(one.Media, 81)
		f.store.writes = [][]byte{[]byte(`[{"kind":"reply","blocks":[{"type":"call","id":"call_of_read","name":"Read","input":{}}]}]`)}
		if err := f.store.Append(f.t.Context(), one); err != nil {
			f.t.Fatal(err)
		}
		f.finishes("Done.")
		f.told(0, "[attached: image/png")
		f.shows(0)
		f.shows(1)
	})
}

func TestProvidersSearch(t *testing.T) {
	t.Parallel()
	forEachAPI(t, func(t *testing.T, start func(...reply) *fixture) {
		search := calls("WebSearch", `{"query":"go modules","allowed_domains":["https://Docs.test/x"]}`, "Bash", bash("true"), "WebSearch", `{"query":"more","blocked_domains":["docs.test"]}`)
		found := reply{Text: "In short.", Found: []playback.Page{{Title: "Modules", URL: "https://go.docs.test/mod"}}, Usage: playback.Usage{InputTokens: 1000}}
		search.Usage.InputTokens = 1000
		done := reply{Text: "Done.", Usage: search.Usage}
		if strings.HasSuffix(t.Name(), "chat") {
			f := start(search, done)
			f.finishes("Done.")
			f.told(1, "set search.engine")
			return
		}
		f := start(search, found, found, done)
		f.finishes("Done.")
		contains(t, string(f.request(1).Body), `"allowed_domains":["docs.test"]`)
		contains(t, fmt.Sprint(f.request(1).Tools), "[web_search]")
		f.told(3, "1. Modules\n   https://go.docs.test/mod\n\nIn short.", "Nothing was found.")
		if stored := f.usage(); stored.InputTokens != 4000 || math.Abs(stored.CostUSD-0.024) > 0.0001 {
			t.Errorf("the budget counts %+v", stored)
		}
	})
}
