package bench

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"
)

var linux = flag.String("linux", "", "the Linux source: a tar file, or a git repository of it")

const edit = `echo edited >>"$COPPICE_ITEM"`

// fanOut is work in which each task edits one file of a repository.
type fanOut struct {
	rig
	start    string
	files    []string
	parallel int
}

// newFanOut picks the files evenly from those that a pathspec matches.
func newFanOut(r rig, pathspec string, tasks, parallel int) fanOut {
	f := fanOut{rig: r, start: r.Git("rev-parse", "HEAD"), parallel: parallel}
	all := strings.Split(r.Git("ls-files", pathspec), "\n")
	for i := range tasks {
		f.files = append(f.files, all[i*len(all)/tasks])
	}
	return f
}

// rewind returns the tree that the work gave, and takes the branch back. It
// leaves nothing for the disk to write while the next thing is timed.
func (f fanOut) rewind() (tree string) {
	tree = f.Git("rev-parse", "HEAD^{tree}")
	f.Git("reset", "-q", "--hard", f.start)
	syscall.Sync()
	return tree
}

// forget leaves Coppice with no daemon, store or worktree.
func (f fanOut) forget() {
	f.Sh(`coppice daemon stop; rm -rf .git/coppice .git/worktrees .git/refs/coppice "$HOME/.local"`)
	syscall.Sync()
}

func (f fanOut) taskFile(command string) []string {
	tasks, _ := json.Marshal([]map[string]any{{"id": "edit", "run": command, "each": f.files}})
	f.Write("../tasks.json", string(tasks))
	return []string{"run", "-f", "../tasks.json", "--gate", "true", "--parallel", strconv.Itoa(f.parallel)}
}

func (f fanOut) withCoppice(strategy string) (took time.Duration, tree string) {
	f.Repo = f.At(f.Dir)
	f.Env = append(slices.Clone(f.Env), "COPPICE_WORKTREES_STRATEGY="+strategy)
	_, took = f.coppice(len(f.files), f.taskFile(edit)...)
	return took, f.rewind()
}

// plainTimes holds the times of plain git, before and after it has removed its worktrees.
type plainTimes struct{ merged, removed []time.Duration }

// withGit makes a new worktree and a commit for each task, then one merge each. It runs no gate, and must end with the trees given.
func (f fanOut) withGit(times *plainTimes, trees ...string) {
	dir := func(i int) string { return filepath.Join(f.Dir, "..", fmt.Sprint("task", i)) }
	start := time.Now()
	var registering sync.Mutex // concurrent `git worktree add` trips over itself
	f.each(func(i int) (string, error) {
		registering.Lock()
		_, stderr, err := f.Try("git", "worktree", "add", "-q", "--no-checkout", "-B", fmt.Sprint("task", i), dir(i))
		registering.Unlock()
		if err == nil {
			_, stderr, err = f.At(dir(i)).Try("sh", "-ec", "git reset -q --hard; COPPICE_ITEM=$0; "+edit+"; git -c gc.auto=0 commit -qam Edit", f.files[i])
		}
		return stderr, err
	})
	for i := range f.files {
		f.Git("-c", "gc.auto=0", "merge", "-q", "--no-edit", fmt.Sprint("task", i))
	}
	times.merged = append(times.merged, time.Since(start))
	f.each(func(i int) (string, error) {
		_, stderr, err := f.Try("rm", "-rf", dir(i))
		return stderr, err
	})
	f.Git("worktree", "prune")
	times.removed = append(times.removed, time.Since(start))
	f.Sh("git for-each-ref --format='delete %(refname)' 'refs/heads/task*' | git update-ref --stdin")
	if want := f.rewind(); slices.ContainsFunc(trees, func(tree string) bool { return tree != want }) {
		f.b.Fatalf("git gave the tree %s, and Coppice %s", want, trees)
	}
}

func (f fanOut) each(do func(task int) (stderr string, err error)) {
	var group errgroup.Group
	group.SetLimit(f.parallel)
	for i := range f.files {
		group.Go(func() error {
			if stderr, err := do(i); err != nil {
				return fmt.Errorf("%w: %s", err, stderr)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		f.b.Fatal(err)
	}
}

func (p plainTimes) against(work string, ours []time.Duration, goal int) row {
	ratio := func(theirs []time.Duration) float64 { return median(theirs).Seconds() / median(ours).Seconds() }
	return row{
		work: work, coppice: seconds(ours), goal: fmt.Sprint(goal, " times"),
		baseline: fmt.Sprintf("%s; %.1f s without removal", seconds(p.removed), median(p.merged).Seconds()),
		result:   fmt.Sprintf("%.1f times; %.1f", ratio(p.removed), ratio(p.merged)),
	}
}

// autoStrategy asks doctor what auto comes to on this machine.
func (f fanOut) autoStrategy() string {
	stdout, _, _ := f.Try("coppice", "doctor", "--json")
	var checks []struct{ Name, Detail string }
	_ = json.Unmarshal([]byte(stdout), &checks) // the search below fails then
	for _, check := range checks {
		if name, _, ok := strings.Cut(check.Detail, ","); ok && check.Name == "strategy" {
			return name
		}
	}
	f.b.Fatalf("doctor names no strategy: %s", stdout)
	return ""
}

func BenchmarkFanOut(b *testing.B) {
	f := newFanOut(newRig(b, 2000), ".", 256, 8)
	chosen := f.autoStrategy()
	var auto, reuse []time.Duration
	var plain plainTimes
	for b.Loop() {
		f.forget()
		first, firstTree := f.withCoppice("auto")
		f.forget()
		second, secondTree := f.withCoppice("reuse")
		f.forget()
		f.withGit(&plain, firstTree, secondTree)
		auto, reuse = append(auto, first), append(reuse, second)
	}
	report(b, plain.against("2,000 files, 256 tasks, 8 at once (auto: "+chosen+")", auto, 5))
	report(b, plain.against("The same, with `reuse`", reuse, 3))
}

// newLargeRig returns the Linux source or, without -linux, a tree that is quick to make.
func newLargeRig(b *testing.B) (r rig, name, sources string) {
	if *linux == "" {
		return newRig(b, 4000), "Generated tree", "."
	}
	r = newRig(b, 0)
	if info, err := os.Stat(*linux); err != nil || !filepath.IsAbs(*linux) {
		b.Fatalf("-linux needs an absolute path: %v", err)
	} else if info.IsDir() {
		r.Git("fetch", "-q", *linux, "HEAD")
		r.Git("reset", "-q", "--hard", "FETCH_HEAD")
		return r, "Linux tree", "*.c"
	}
	r.Env = append(r.Env, "SOURCE="+*linux)
	// Debian's .gitignore ignores everything. The threshold makes git write one pack, and no loose objects.
	r.Sh(`tar -xf "$SOURCE" --strip-components 1 && sed -i.old '/^\/\*$/d' .gitignore && rm .gitignore.old &&
		git -c core.bigFileThreshold=1 add -f . && git -c gc.auto=0 commit -qm Linux && git repack -qd`)
	return r, "Linux tree", "*.c"
}

// BenchmarkLargeTree goes from nothing, then again with the daemon and the worktrees that the first run left.
func BenchmarkLargeTree(b *testing.B) {
	r, name, sources := newLargeRig(b)
	f := newFanOut(r, sources, 16, 4)
	chosen := f.autoStrategy()
	var cold, warm []time.Duration
	var used []uint64
	var plain plainTimes
	for b.Loop() {
		f.forget()
		first, firstTree := f.withCoppice("auto")
		second, secondTree := f.withCoppice("auto")
		if chosen != "reuse" {
			used = append(used, newFanOut(r, sources, 32, 32).diskWhileLive())
		}
		f.forget()
		f.withGit(&plain, firstTree, secondTree)
		cold, warm = append(cold, first), append(warm, second)
	}
	report(b, plain.against(name+", 16 tasks, 4 at once, from nothing (auto: "+chosen+")", cold, 10))
	report(b, plain.against("The same, second run", warm, 20))
	if len(used) > 0 {
		checkout := f.diskUsage(".") - f.diskUsage(".git")
		report(b, row{
			work: "Disk for 32 live worktrees of it", coppice: humanize.IBytes(median(used)), baseline: humanize.IBytes(checkout) + " a checkout",
			result: fmt.Sprintf("%.2f checkouts", float64(median(used))/float64(checkout)), goal: "under 2",
		})
	}
}

// diskWhileLive measures, from nothing, the disk that Coppice takes while every task has made its edit and waits.
func (f fanOut) diskWhileLive() (bytes uint64) {
	f.forget()
	before := f.freeSpace()
	f.Sh(`rm -rf "$HOME/live"; mkdir "$HOME/live"`)
	args := f.taskFile(edit + `; touch "$HOME/live/$COPPICE_SLOT"; while [ -d "$HOME/live" ]; do sleep 0.5; done`)
	if _, stderr, err := f.Try(slices.Concat([]string{"coppice"}, args, []string{"--detach"})...); err != nil {
		f.b.Fatal(err, stderr)
	}
	f.Sh(fmt.Sprintf(`until [ $(ls "$HOME/live" | wc -l) -eq %d ]; do coppice status --json | grep -q '"running"' || exit 1; sleep 1; done`, len(f.files)))
	if bytes = f.diskUsage(`"$HOME/.local" .git/worktrees .git/coppice`); f.autoStrategy() == "clone" {
		bytes = before - f.freeSpace() // du counts shared blocks again for each clone
	}
	f.Sh(`rm -r "$HOME/live"`)
	f.coppice(len(f.files), "wait")
	f.rewind()
	return bytes
}

// diskUsage does not enter mounts, whose files are counted in their layers.
func (f fanOut) diskUsage(paths string) uint64 {
	return f.kibibytes("du -skxc " + paths + " | awk 'END {print $1}'")
}

func (f fanOut) freeSpace() uint64 { return f.kibibytes("sync; df -Pk . | awk 'END {print $4}'") }

func (f fanOut) kibibytes(script string) uint64 {
	n, err := strconv.ParseUint(f.Sh(script), 10, 64)
	if err != nil {
		f.b.Fatal(err)
	}
	return n << 10
}
