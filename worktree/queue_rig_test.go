package worktree

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"coppice/internal/gittest"
)

type fileSet = map[string]string

const deleted = gittest.Deleted

// queueRig is a queue on a real repository, and all that it has reported.
type queueRig struct {
	*gittest.Repo
	t      testing.TB
	repo   *Repo
	pool   *Pool
	queue  *Queue
	gate   Gate
	target Target
	side   string // a folder for what gates and tests tell each other

	mu       sync.Mutex
	outcomes map[string]Outcome
	progress []Progress
	made     int
}

func newQueueRig(t testing.TB, gate string, files fileSet, initFlags ...string) *queueRig {
	return openQueueRig(t, gittest.New(t, files, initFlags...), gate)
}

func openQueueRig(t testing.TB, user *gittest.Repo, gate string) *queueRig {
	t.Helper()
	r := &queueRig{Repo: user, t: t, side: t.TempDir(), target: Target{Branch: "main"}, outcomes: map[string]Outcome{}}
	r.gate = Gate{Command: gate, Env: append(slices.Clone(user.Env), "SIDE="+r.side), Strategy: testStrategy()}
	var err error
	if r.repo, err = Open(t.Context(), user.Dir, user.Env); err != nil {
		t.Fatal(err)
	}
	if r.pool, err = NewPool(r.repo, t.TempDir(), ""); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.repo.Close)
	t.Cleanup(func() { _ = r.pool.Close() })
	r.restart()
	return r
}

func (r *queueRig) restart() {
	r.t.Helper()
	if r.queue != nil {
		r.queue.Close()
	}
	queue, err := NewQueue(r.t.Context(), r.pool, filepath.Join(r.repo.commonDir(), "coppice", "queue"), QueueEvents{
		Decided: func(outcomes []Outcome) {
			r.mu.Lock()
			defer r.mu.Unlock()
			for _, o := range outcomes {
				if _, twice := r.outcomes[o.ID]; twice {
					r.t.Errorf("%s was decided twice", o.ID)
				}
				r.outcomes[o.ID] = o
			}
		},
		Progressed: func(p Progress) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.progress = append(r.progress, p)
		},
	})
	if err != nil {
		r.t.Fatal(err)
	}
	r.queue, queue.pause = queue, 20*time.Millisecond
	r.t.Cleanup(queue.Close)
}

// changes makes one submission for each set of files, all on the tip of main.
func (r *queueRig) changes(sets ...fileSet) []Submission {
	r.t.Helper()
	base := r.Git("rev-parse", "main")
	var submissions []Submission
	for _, commit := range r.CommitsOn(base, sets...) {
		id := "c" + strconv.Itoa(r.made)
		r.made++
		submissions = append(submissions, Submission{
			ID: id, Run: "run", Task: "task-" + id, Message: "Make " + id,
			Change: Change{Commit: commit, Base: base}, Target: r.target, Gate: r.gate,
		})
	}
	return submissions
}

func (r *queueRig) submit(sets ...fileSet) []Submission {
	submissions := r.changes(sets...)
	r.queue.Submit(submissions...)
	return submissions
}

func (r *queueRig) until(what string, done func() bool) {
	r.t.Helper()
	locked := func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return done()
	}
	for deadline := time.Now().Add(3 * time.Minute); !locked(); <-time.After(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("never saw %s\noutcomes: %+v\nprogress: %+v", what, r.outcomes, r.progress)
		}
	}
}

// expect waits for the verdicts, the last of which stands for all the rest.
func (r *queueRig) expect(submissions []Submission, verdicts ...Verdict) []Outcome {
	r.t.Helper()
	outcomes := make([]Outcome, len(submissions))
	for i, s := range submissions {
		r.until("an outcome of "+s.ID, func() (ok bool) { outcomes[i], ok = r.outcomes[s.ID]; return ok })
		if want := verdicts[min(i, len(verdicts)-1)]; outcomes[i].Verdict != want {
			r.t.Fatalf("got %+v, want verdict %d", outcomes[i], want)
		}
	}
	return outcomes
}

func (r *queueRig) again(s Submission) []Submission {
	r.mu.Lock()
	delete(r.outcomes, s.ID)
	r.mu.Unlock()
	r.queue.Submit(s)
	return []Submission{s}
}

func (r *queueRig) expectProgress(kind ProgressKind, text string) {
	r.t.Helper()
	r.until(fmt.Sprintf("progress %d with %q", kind, text), func() bool {
		if kind == Blocked && len(r.outcomes) == r.made {
			r.t.Fatalf("nothing was blocked: %+v", r.outcomes)
		}
		return slices.ContainsFunc(r.progress, func(p Progress) bool { return p.Kind == kind && strings.Contains(p.Text, text) })
	})
}

func (r *queueRig) count(kind ProgressKind) (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.progress {
		if p.Kind == kind {
			n++
		}
	}
	return n
}

// pausingGate waits, the first time, between awaitGate and releaseGate.
const pausingGate = `[ -e "$SIDE/go" ] || { echo $$ >"$SIDE/pid.new"; mv "$SIDE/pid.new" "$SIDE/pid"; }; until [ -e "$SIDE/go" ]; do sleep 0.05; done`

func (r *queueRig) awaitGate() (pid int) {
	r.t.Helper()
	r.until("the gate", func() bool {
		text, _ := os.ReadFile(filepath.Join(r.side, "pid"))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid != 0
	})
	return pid
}

func (r *queueRig) releaseGate() { r.At(r.side).Write("go", "") }

func (r *queueRig) expectSh(script, want string) {
	r.t.Helper()
	if got := r.Sh(script); got != want {
		r.t.Fatalf("%s printed\n%s\nwant\n%s", script, got, want)
	}
}

func (r *queueRig) expectClean() { r.t.Helper(); r.expectSh("git status --porcelain", "") }

func (r *queueRig) expectRuns(want int) {
	r.t.Helper()
	if got := r.count(GateStarted); got != want {
		r.t.Errorf("the gate ran %d times, want %d", got, want)
	}
}

func numberedFiles(n int) []fileSet {
	sets := make([]fileSet, n)
	for i := range sets {
		sets[i] = fileSet{fmt.Sprintf("d%d/f%d", i/100, i): "good\n"}
	}
	return sets
}
