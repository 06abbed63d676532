package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"coppice/internal/gittest"
)

// rig is a repository of generated files, with coppice on its PATH.
type rig struct {
	*gittest.Repo
	b *testing.B
}

var binDir string

func TestMain(m *testing.M) {
	code := m.Run()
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

const edit = `echo edited >>"$COPPICE_ITEM"`

// fanOut has Coppice edit one file in each task, from a cold start.
func (r rig) fanOut(tasks, parallel int) time.Duration {
	items := make([]string, tasks)
	for i := range items {
		items[i] = fileName(i)
	}
	r.Write("../tasks.yaml", fmt.Sprintf("tasks: [{id: edit, run: '%s', each: [%s]}]", edit, strings.Join(items, ", ")))
	_, took := r.coppice(tasks, "run", "-f", "../tasks.yaml", "--gate", "true", "--parallel", fmt.Sprint(parallel))
	return took
}

// plainFanOut does the same with a new worktree and a commit for each task, then
// one merge each. It runs no gate, and does not remove the worktrees.
func (r rig) plainFanOut(tasks, parallel int) time.Duration {
	start := time.Now()
	var registering sync.Mutex // concurrent `git worktree add` trips over itself
	var group errgroup.Group
	group.SetLimit(parallel)
	for i := range tasks {
		group.Go(func() error {
			dir := filepath.Join(r.Dir, "..", fmt.Sprint("task", i))
			registering.Lock()
			_, stderr, err := r.Try("git", "worktree", "add", "-q", "--no-checkout", dir)
			registering.Unlock()
			if err == nil {
				_, stderr, err = r.At(dir).Try("sh", "-ec", "git reset -q --hard; COPPICE_ITEM="+fileName(i)+"; "+edit+"; git -c gc.auto=0 commit -qam Edit")
			}
			if err != nil {
				return fmt.Errorf("%w: %s", err, stderr)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		r.b.Fatal(err)
	}
	for i := range tasks {
		r.Git("-c", "gc.auto=0", "merge", "-q", "--no-edit", fmt.Sprint("task", i))
	}
	return time.Since(start)
}

func BenchmarkFanOut(b *testing.B) {
	const files, tasks, parallel = 2000, 256, 8
	var plain, coppice time.Duration
	for b.Loop() {
		ours, theirs := newRig(b, files), newRig(b, files)
		coppice += ours.fanOut(tasks, parallel)
		plain += theirs.plainFanOut(tasks, parallel)
		if a, z := ours.Git("rev-parse", "HEAD^{tree}"), theirs.Git("rev-parse", "HEAD^{tree}"); a != z {
			b.Fatalf("the results differ: %s and %s", a, z)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(coppice.Seconds()/float64(b.N), "coppice-s")
	b.ReportMetric(plain.Seconds()/float64(b.N), "git-s")
	b.ReportMetric(plain.Seconds()/coppice.Seconds(), "times-faster")
}

// BenchmarkCulprits lands 64 branches of which 3 fail the gate.
func BenchmarkCulprits(b *testing.B) {
	for _, gate := range []struct{ name, command string }{
		{"silent", "! git grep -q broken"},
		{"names-first", `! git grep -l broken | head -1 | grep .`},
		{"names-all", "! git grep -l broken"},
	} {
		b.Run(gate.name, func(b *testing.B) {
			var run result
			for b.Loop() {
				r, args := newRig(b, 64), []string{"land", "--gate", gate.command}
				for i := range 64 {
					line := "fine"
					if i == 9 || i == 30 || i == 52 {
						line = "broken"
					}
					args = append(args, fmt.Sprint("branch", i))
					r.Sh(fmt.Sprintf("git checkout -qb branch%d main; echo %s >>%s; git commit -qam Edit; git checkout -q main", i, line, fileName(i)))
				}
				run, _ = r.coppice(61, args...)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(run.GateRuns), "gate-runs")
		})
	}
}
