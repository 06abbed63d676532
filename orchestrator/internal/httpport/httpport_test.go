package httpport

import (
	"log"
	"net/http"
	"strings"
	"testing"
)

func TestATakenPortIsToldOnceAndTriedAgain(t *testing.T) {
	t.Parallel()
	var said strings.Builder
	first := &Port{What: "tests", Handler: http.NotFoundHandler(), Log: log.New(&said, "", 0)}
	second := new(*first)
	defer second.Close()
	first.Follow("0")
	address, err := first.Address()
	if !strings.HasPrefix(address, "127.0.0.1:") {
		t.Fatalf("listening on %q: %v", address, err)
	}
	second.Follow(address)
	second.Follow(address)
	if _, err := second.Address(); err == nil || strings.Count(said.String(), "serve tests: ") != 1 {
		t.Errorf("got %v, and the log has:\n%s", err, &said)
	}
	first.Close()
	second.Follow(address)
	if got, err := second.Address(); got != address {
		t.Errorf("once it is free: %q, %v", got, err)
	}
}
