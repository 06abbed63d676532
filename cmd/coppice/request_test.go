package main

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"coppice/internal/playback"
)

func TestSiblingsFirstRequestsAreSmallAndBeginAlike(t *testing.T) {
	t.Parallel()
	bodies := make(chan []byte, 2)
	reply := func(r playback.Request) playback.Reply {
		if strings.Contains(r.FirstText, "Be a child") {
			bodies <- r.Body
		} else if r.Turn == 0 {
			return playback.Reply{Calls: []playback.Call{
				{Name: "Agent", Input: `{"description": "One", "prompt": "Be a child, the first"}`},
				{Name: "Agent", Input: `{"description": "Two", "prompt": "Be a child, the second"}`},
			}}
		}
		return playback.Reply{Text: "Done."}
	}
	repo := newRepo(t, map[string]string{"a.txt": "a"}, reply)
	repo.Sh("coppice run 'Have two children'")

	if len(bodies) != 2 {
		t.Fatalf("%d children asked the model", len(bodies))
	}
	var prefixes [2]struct{ Tools, System json.RawMessage }
	for i := range prefixes {
		body := <-bodies
		check(t, json.Unmarshal(body, &prefixes[i]))
		if t.Logf("%d bytes", len(body)); len(body) >= 25_000 {
			t.Error("the request is too large: mark some tools as rare")
		}
	}
	if len(prefixes[0].Tools) == 0 || len(prefixes[0].System) == 0 || !reflect.DeepEqual(prefixes[0], prefixes[1]) {
		t.Errorf("siblings begin differently:\n%s\n%s", prefixes[0], prefixes[1])
	}
}
