package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"coppice/internal/gittest"
	"coppice/internal/playback"
	"coppice/internal/proc"
	"coppice/orchestrator"
)

var (
	crashRounds = flag.Int("crash.rounds", 4, "rounds of the crash test")
	crashSeed   = flag.Uint64("crash.seed", 1, "seed of the crash test")
)

// Every attempt of a command leaves a process behind, and a token in its
// worktree, and then says so outside: from that moment the token must be kept.
const crashTasks = `
tasks:
  - {id: append, each: [a, b, c], run: 'eval "$BEGIN"; echo line >>$COPPICE_ITEM'}
  - {id: count, each: [1, 2], run: 'eval "$BEGIN"; echo $COPPICE_ITEM >>counter'}
  - {id: after, needs: append, run: 'eval "$BEGIN"; cat a b c >abc'}
  - {id: fails, run: 'eval "$BEGIN"; false'}
  - {id: red, run: 'eval "$BEGIN"; touch bad'}
  - {id: parent, prompt: Spawn a child}
`

const crashModel = `
- when: Spawn a child
  turns:
    - {thinking: Mine first., calls: [{name: Write, input: {file_path: parent, content: x}}]}
    - {thinking: Then theirs., calls: [{name: Agent, input: {name: child, description: Write, prompt: Write a file}}]}
    - {thinking: And aside., calls: [{name: Agent, input: {name: aside, description: Answer, prompt: Just answer, run_in_background: true}}]}
    - text: Done, or asleep.
    - text: Done.
- when: Just answer
  turns: [{text: Answered.}]
- when: Write a file
  turns:
    - {thinking: Once., calls: [{name: Bash, input: {command: echo line >>child}}]}
    - text: Done.
`

// TestCrashes kills the daemon during a run, at named points (with the
// killpoints tag) and at random moments, and then checks the promises.
func TestCrashes(t *testing.T) {
	t.Parallel()
	calm := newCrashRound(t)
	started := time.Now()
	calm.start()
	calm.check(calm.wait(), false)
	length := time.Since(started)

	arrivals := map[string]int{}
	for _, point := range calm.lines("plan.seen") {
		arrivals[point]++
	}
	points := slices.Sorted(maps.Keys(arrivals))
	rand.New(rand.NewPCG(*crashSeed, 0)).Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })

	kills := 0
	for round := range *crashRounds {
		t.Run(strconv.Itoa(round), func(t *testing.T) {
			random, r := rand.New(rand.NewPCG(*crashSeed, uint64(round))), newCrashRound(t)
			if len(points) > 0 && round%4 != 3 {
				point := points[(round-round/4)%len(points)]
				plan := fmt.Sprintf("%s %d", point, 1+random.IntN((arrivals[point]+1)/2))
				t.Log("kill at", plan)
				r.side.Write("plan", plan)
			}
			r.start()
			stop := round%8 == 3
			if len(points) == 0 || round%2 == 1 {
				<-time.After(time.Duration(random.Float64() * 0.8 * float64(length)))
				r.kill()
			}
			if stop {
				r.coppice("stop")
			}
			r.check(r.wait(), stop)
			kills += r.daemons() - 1
		})
	}
	t.Logf("%d rounds, %d kills, %d named points", *crashRounds, kills, len(points))
}

type crashRound struct {
	*gittest.Repo
	t      *testing.T
	side   *gittest.Repo // a folder outside the repository
	status string        // of the user's checkout
}

func newCrashRound(t *testing.T) *crashRound {
	t.Helper()
	script, err := playback.ParseScript([]byte(crashModel))
	if err != nil {
		t.Fatal(err)
	}
	side := t.TempDir() // so that it outlasts the daemon
	r := &crashRound{t: t, Repo: newRepo(t, map[string]string{"counter": "", "mine": "committed\n"}, script.Reply)}
	r.side = r.At(side)
	r.Env = slices.Concat(r.Env, []string{
		"SIDE=" + r.side.Dir, "COPPICE_KILL_PLAN=" + r.side.Dir + "/plan",
		"COPPICE_PERMISSION_MODE=bypassPermissions", "COPPICE_PARALLEL=3",
		`COPPICE_GATE=test ! -e bad && git rev-parse 'HEAD^{tree}' >>$SIDE/tested`,
		`BEGIN=sleep 600 >/dev/null 2>&1 & echo $! >>$SIDE/pids; touch token-$$; echo token-$$ >>$SIDE/tokens`,
	})
	r.side.Write("tasks.yaml", crashTasks)
	r.Sh("echo staged >>mine; git add mine; echo unstaged >>mine; echo >untracked")
	r.status = r.Sh("git status --porcelain; git diff; git diff --cached")
	return r
}

// coppice returns what a command printed. Its work may fail, but not the command.
func (r *crashRound) coppice(args ...string) []byte {
	r.t.Helper()
	stdout, stderr, err := r.Try(append([]string{"coppice", "--json"}, args...)...)
	if !json.Valid([]byte(stdout)) {
		r.t.Fatalf("coppice %q: %v\n%s\n%s", args, err, stderr, r.Read(".git/coppice/daemon.log"))
	}
	return []byte(stdout)
}

func (r *crashRound) start() {
	r.coppice("run", "--detach", "-f", filepath.Join(r.side.Dir, "tasks.yaml"))
}

func (r *crashRound) wait() (run orchestrator.Run) {
	if err := json.Unmarshal(r.coppice("wait"), &run); err != nil {
		r.t.Fatal(err)
	}
	return run
}

func (r *crashRound) kill() {
	var daemon orchestrator.Daemon
	if err := json.Unmarshal(r.coppice("daemon", "status"), &daemon); err != nil {
		r.t.Fatal(err)
	}
	if daemon.Running {
		_ = syscall.Kill(daemon.PID, syscall.SIGKILL) // a named point may have come first
	}
}

func (r *crashRound) daemons() int {
	return strings.Count(r.Read(".git/coppice/daemon.log"), "serving")
}

func (r *crashRound) lines(file string) []string {
	text, _ := os.ReadFile(filepath.Join(r.side.Dir, file)) // a file that was never written is empty
	return strings.Fields(string(text))
}

func (r *crashRound) check(run orchestrator.Run, stopped bool) {
	r.t.Helper()
	_ = os.Remove(filepath.Join(r.side.Dir, "plan")) // it may not have been reached
	r.checkOutcomes(run, stopped)

	tips := strings.Fields(r.Git("log", "--walk-reflogs", "--format=%T", "main"))
	for _, tree := range tips[:len(tips)-1] {
		if !slices.Contains(r.lines("tested"), tree) {
			r.t.Errorf("main moved to the untested tree %s", tree)
		}
	}
	kept := r.Git("log", "--all", "--format=", "--name-only")
	for _, token := range r.lines("tokens") {
		if !slices.Contains(strings.Fields(kept), token) {
			r.t.Errorf("%s was lost", token)
		}
	}
	if status := r.Sh("git status --porcelain; git diff; git diff --cached"); status != r.status {
		r.t.Errorf("the user's checkout changed:\n%s", status)
	}
	for _, text := range r.lines("pids") {
		if pid, _ := strconv.Atoi(text); proc.Alive(pid) {
			r.t.Errorf("process %d was left behind", pid)
		}
	}
	r.Git("fsck", "--no-dangling")
	if r.t.Failed() {
		r.t.Logf("%+v\n%s", run, r.Read(".git/coppice/daemon.log"))
	}
}

// checkOutcomes makes sure that the store and git agree, and that each change landed once.
func (r *crashRound) checkOutcomes(run orchestrator.Run, stopped bool) {
	r.t.Helper()
	onTarget := map[string]int{}
	for id := range strings.FieldsSeq(r.Git("log", "--format=%(trailers:key=Coppice-Task,valueonly)", "main")) {
		onTarget[id]++
	}
	for _, task := range run.Tasks {
		if landed := task.Status == orchestrator.Landed; onTarget[task.ID] > 1 || landed != (onTarget[task.ID] == 1) {
			r.t.Errorf("%s is %s, and on main %d times", task.ID, task.Status, onTarget[task.ID])
		}
		// A model's call that was cut off is not repeated, so its agent may have changed nothing.
		fine := task.Status == orchestrator.Landed || task.Type != "" && task.Status == orchestrator.Done
		if task.ID == "fails" || task.ID == "red" {
			fine = task.Status == orchestrator.Failed && task.Reason != "system" && r.Git("rev-parse", task.Branch) != ""
		}
		if !fine && (!stopped || task.Status != orchestrator.Stopped) {
			r.t.Errorf("%s is %s: %s", task.ID, task.Status, task.Detail)
		}
	}
	if twice := r.Sh(`for f in a b c child counter; do sort $f 2>/dev/null | uniq -d; done`); twice != "" {
		r.t.Errorf("work was done twice: %s", twice)
	}
	if reports := strings.Count(string(r.coppice("logs", "parent")), "Its task has ended"); reports > 1 || reports == 0 && !stopped {
		r.t.Errorf("the parent heard %d times of its child in the background", reports)
	}
	if !stopped && len(run.Tasks) != 11 {
		r.t.Errorf("the run has %d tasks", len(run.Tasks))
	}
}
