package messaging

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve starts a server on dir and dials it through a unix socket.
func serve(t *testing.T, dir string) (*Server, *Bus) {
	t.Helper()
	server, err := StartServer(dir, log.New(io.Discard, "", 0))
	check(t, err)
	short, err := os.MkdirTemp("/tmp", "socket") // a socket's path is at most 104 bytes
	check(t, err)
	listener, err := net.Listen("unix", filepath.Join(short, "s"))
	check(t, err)
	go server.Accept(listener)
	bus, err := Dial(listener.Addr().String())
	check(t, err)
	t.Cleanup(func() {
		bus.Close()
		server.Close()
		check(t, errors.Join(listener.Close(), os.RemoveAll(short)))
	})
	return server, bus
}

func TestJournalKeepsRecordsWholeAcrossARestart(t *testing.T) {
	t.Parallel()
	const journal Journal[string] = "test"
	dir, ctx := t.TempDir(), t.Context()
	server, bus := serve(t, dir)
	check(t, journal.Create(ctx, bus))

	want := []string{"caf\xe9\x00", strings.Repeat("large ", 1<<20)}
	for range 300 { // more than one fetch
		want = append(want, "small")
	}
	var last, first Position
	for i, record := range want {
		var err error
		last, err = journal.Append(ctx, bus, "a.1", last, record)
		check(t, err)
		if i == 0 {
			first = last
		}
	}
	_, err := journal.Append(ctx, bus, "b.1", 0, "other")
	check(t, err)
	if _, err := journal.Append(ctx, bus, "a.1", first, "late"); !errors.Is(err, ErrStale) {
		t.Errorf("append after an old position: %v", err)
	}

	server.Close()
	_, bus = serve(t, dir)
	got, end, err := journal.Read(ctx, bus, "a.1", 0)
	check(t, err)
	if !slices.Equal(got, want) || end != last {
		t.Errorf("read %d records up to %d, want %d up to %d", len(got), end, len(want), last)
	}
	if got, end, err := journal.Read(ctx, bus, "a.1", last); len(got) != 0 || end != last || err != nil {
		t.Errorf("read past the end: %d records, %d, %v", len(got), end, err)
	}
	if latest, err := journal.Latest(ctx, bus); !slices.Equal(latest, []string{"small", "other"}) {
		t.Errorf("latest: %q, %v", latest, err)
	}

	check(t, journal.Delete(ctx, bus, "a.1"))
	for key, want := range map[string]bool{"a.1": false, "b.1": true} {
		if has, err := journal.Has(ctx, bus, key); has != want || err != nil {
			t.Errorf("has %s: %v, %v", key, has, err)
		}
	}
}

func TestEndpointTellsRefusalsFromFailuresAndDisconnects(t *testing.T) {
	t.Parallel()
	const echo Endpoint[string, string] = "echo"
	ctx := t.Context()
	server, client := serve(t, t.TempDir())
	if _, err := echo.Call(ctx, client, ""); !errors.Is(err, ErrDisconnected) {
		t.Errorf("with nobody serving: %v", err)
	}
	inner, err := server.Connect()
	check(t, err)
	check(t, echo.Handle(ctx, inner, func(ctx context.Context, text string) (string, error) {
		switch text {
		case "refuse":
			return "", Refusal("no")
		case "fail":
			return "", errors.New("broken")
		case "die":
			server.Close()
			<-ctx.Done()
		}
		return text, nil
	}))

	if got, err := echo.Call(ctx, client, "\xff"); got != "\xff" {
		t.Errorf("echo: %q, %v", got, err)
	}
	if _, err := echo.Call(ctx, client, "refuse"); !errors.Is(err, Refusal("no")) {
		t.Errorf("refusal: %#v", err)
	}
	if _, err := echo.Call(ctx, client, "fail"); err == nil || errors.Is(err, Refusal("broken")) {
		t.Errorf("failure: %#v", err)
	}
	if _, err := echo.Call(ctx, client, "die"); !errors.Is(err, ErrDisconnected) {
		t.Errorf("death in mid-request: %v", err)
	}
}

func TestWorkQueueGivesEachItemToOneTaker(t *testing.T) {
	t.Parallel()
	const queue WorkQueue[int] = "test"
	ctx := t.Context()
	_, bus := serve(t, t.TempDir())
	check(t, queue.Create(ctx, bus))
	taken := make(chan int, 200)
	for range 2 {
		check(t, queue.Take(ctx, bus, func(item int) { taken <- item }))
	}
	for item := range 100 {
		check(t, queue.Put(ctx, bus, item))
	}
	seen := map[int]bool{}
	for range 100 {
		seen[<-taken] = true
	}
	if len(seen) != 100 {
		t.Errorf("100 deliveries held %d items", len(seen))
	}
}
