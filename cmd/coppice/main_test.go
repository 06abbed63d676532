package main

import (
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"coppice/internal/gittest"
	"coppice/internal/playback"
)

// raceOptions spare each process the second that the race detector sleeps at its exit.
const raceOptions = "atexit_sleep_ms=0 halt_on_error=1"

func TestMain(m *testing.M) {
	// These tests spend most of their time waiting for other processes. -parallel still overrides this.
	if err := flag.Set("test.parallel", strconv.Itoa(min(3*runtime.GOMAXPROCS(0), 24))); err != nil {
		panic(err)
	}
	testscript.Main(m, map[string]func(){"coppice": main, "nats-server": natsServerMain, "nk": nkMain})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newRepo returns a repository whose model, if any, is reply. The test fails if its daemon panics or has a data race.
func newRepo(t *testing.T, files map[string]string, reply func(playback.Request) playback.Reply) *gittest.Repo {
	t.Helper()
	repo := gittest.New(t, files)
	repo.Env = append(repo.Env, "GORACE="+raceOptions)
	if reply != nil {
		model, err := playback.Start(reply)
		check(t, err)
		repo.Env = append(repo.Env, model.Env()...)
		t.Cleanup(func() {
			model.Close()
			if refusals := model.Refusals(); len(refusals) > 0 {
				t.Errorf("the model refused: %q", refusals)
			}
		})
	}
	t.Cleanup(func() {
		repo.Sh("coppice daemon stop")
		checkDaemonLog(t, repo.Dir)
	})
	return repo
}

func checkDaemonLog(t testing.TB, repo string) {
	log, _ := os.ReadFile(filepath.Join(repo, ".git/coppice/daemon.log")) // there may have been no daemon
	if hasCrashed(string(log)) {
		t.Errorf("the daemon crashed:\n%s", log)
	}
}

func hasCrashed(log string) bool {
	return strings.Contains(log, "DATA RACE") || strings.Contains(log, "goroutine ")
}

// awaiting returns a script that repeats another until it succeeds. It tries less and less often,
// since each try may start the binary and take the processor from what it waits for.
func awaiting(script string) string {
	return `end=$(($(date +%s) + 120)); tries=0; until { ` + script + `; } >/dev/null 2>&1; do
		test $(date +%s) -lt $end || { coppice status; exit 1; }
		case $((tries += 1)) in 1|2) sleep 0.05;; 3|4) sleep 0.15;; *) sleep 0.4;; esac; done`
}
