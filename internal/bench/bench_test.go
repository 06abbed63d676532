package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"coppice/internal/gittest"
)

// rig is a repository of generated files, with coppice on its PATH.
type rig struct {
	*gittest.Repo
	b *testing.B
}

var binDir string

func TestMain(m *testing.M) {
	started := time.Now()
	code := m.Run()
	printTable(os.Stdout, time.Since(started))
	_ = os.RemoveAll(binDir) // it is in the temporary folder anyway
	os.Exit(code)
}

func newRig(b *testing.B, files int) rig {
	b.Helper()
	content := map[string]string{}
	for i := range files {
		content[fileName(i)] = strings.Repeat(fmt.Sprintf("line of file %d\n", i), 40)
	}
	r := rig{gittest.New(b, content), b}
	r.Git("gc", "-q")
	if binDir == "" {
		var err error
		if binDir, err = os.MkdirTemp("", "coppice-bench-"); err != nil {
			b.Fatal(err)
		}
		here := r.At(".")
		here.Env = os.Environ()
		if _, stderr, err := here.Try("go", "build", "-o", binDir, "coppice/cmd/coppice"); err != nil {
			b.Fatal(err, stderr)
		}
	}
	r.Env = append(r.Env, "PATH="+binDir+string(os.PathListSeparator)+os.Getenv("PATH"))
	b.Cleanup(func() { r.Sh("coppice daemon stop") })
	return r
}

func fileName(i int) string { return fmt.Sprintf("pkg%d/file%d.txt", i%50, i) }

type result struct {
	GateRuns int `json:"gate_runs"`
	Tasks    []struct{ Status string }
}

// coppice runs a command, which must land so many tasks.
func (r rig) coppice(wantLanded int, args ...string) (run result, took time.Duration) {
	r.b.Helper()
	start := time.Now()
	stdout, stderr, _ := r.Try(append([]string{"coppice", "--json"}, args...)...)
	took = time.Since(start)
	if err := json.Unmarshal([]byte(stdout), &run); err != nil {
		r.b.Fatal(err, stderr)
	}
	if landed := len(slices.DeleteFunc(run.Tasks, func(t struct{ Status string }) bool { return t.Status != "landed" })); landed != wantLanded {
		r.b.Fatalf("%d tasks landed, want %d\n%s", landed, wantLanded, stderr)
	}
	return run, took
}
