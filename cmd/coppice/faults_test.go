package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"coppice/internal/natstest"
	"coppice/internal/proc"
	"coppice/orchestrator"
)

var (
	faultTasks = flag.Int("faults.tasks", 0, "tasks of the cluster's fault test, which is skipped without any")
	faultSeed  = flag.Uint64("faults.seed", 1, "seed of the cluster's fault test")
	faultOnly  = flag.String("faults.only", "", "only the faults whose names hold this")
)

// mostPerFault bounds the run that each fault strikes, so that more tasks also mean more faults.
const mostPerFault = 40

// fault does its harm, waits until the cluster has had to deal with it, and mends it. The worker is one that is at work.
type fault struct {
	name   string
	strike func(r *rig, w wave, worker *machine)
}

var faults = []fault{
	{"kill a worker", func(_ *rig, _ wave, m *machine) { m.kill(); m.start() }},
	{"pause a worker", func(r *rig, w wave, m *machine) {
		m.signal(syscall.SIGSTOP)
		r.awaitEnd(w)
		m.signal(syscall.SIGCONT)
	}},
	{"cut off a worker", func(r *rig, w wave, m *machine) {
		m.link.Set(natstest.Silent)
		r.awaitEnd(w)
		m.link.Set(natstest.Whole)
	}},
	{"kill the orchestrator", func(r *rig, w wave, _ *machine) {
		m := r.landing(w)
		m.kill()
		r.active(m)
		m.start()
	}},
	{"pause the orchestrator", func(r *rig, w wave, _ *machine) {
		m := r.landing(w)
		r.depose(m, func() { m.signal(syscall.SIGSTOP) }, func() { m.signal(syscall.SIGCONT) })
	}},
	{"cut off the orchestrator", func(r *rig, w wave, _ *machine) {
		m := r.landing(w)
		r.depose(m, func() { m.link.Set(natstest.Cut) }, func() { m.link.Set(natstest.Whole) })
	}},
	{"lose acknowledgements", func(r *rig, w wave, worker *machine) {
		for _, m := range []*machine{worker, r.active(nil), r.laptop} {
			m.link.Set(natstest.Deaf)
			time.Sleep(time.Second + w.jitter)
			m.link.Set(natstest.Whole)
		}
	}},
	{"kill the NATS leader", func(r *rig, w wave, _ *machine) {
		n := r.leader(w.stream, nil)
		n.Kill()
		r.leader(w.stream, n)
		n.Start()
	}},
	{"pause the NATS leader", func(r *rig, w wave, _ *machine) {
		n := r.leader(w.stream, nil)
		n.Signal(syscall.SIGSTOP)
		r.leader(w.stream, n)
		n.Signal(syscall.SIGCONT)
	}},
	{"cut off the NATS leader", func(r *rig, w wave, _ *machine) {
		n := r.leader(w.stream, nil)
		n.SetRoutes(natstest.Cut)
		r.awaitEnd(w)
		n.SetRoutes(natstest.Whole)
	}},
}

// wave is the run that one fault strikes, with what the seed chose for that.
type wave struct {
	name, run, stream string
	jitter            time.Duration
}

// TestFaults runs tasks, mail and a job on a cluster of real processes, while those are killed, paused and cut off.
func TestFaults(t *testing.T) {
	if *faultTasks == 0 {
		t.Skip("this takes minutes; give it -faults.tasks")
	}
	kinds := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return !strings.Contains(f.name, *faultOnly) })
	waves := max(len(kinds), (*faultTasks+mostPerFault-1)/mostPerFault)
	each := max(6, (*faultTasks+waves-1)/waves)
	ctx, cancel := context.WithTimeout(t.Context(), time.Duration(waves+1)*90*time.Second+time.Duration(waves*each)*time.Second)
	defer cancel()
	r, random, started := newRig(ctx, t), rand.New(rand.NewPCG(*faultSeed, 0)), time.Now()
	_, err := r.client.AddJob(ctx, orchestrator.JobRequest{Name: "often", Cron: "@every 10s", Request: orchestrator.Request{File: "job.yaml"}})
	check(t, err)
	endMail := r.keepMailing()

	var ids []string
	for i := range waves {
		if i%len(kinds) == 0 {
			random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		}
		w := wave{
			name: fmt.Sprint("wave", i), stream: []string{"runs", "lease", "mail", "transcripts"}[random.IntN(4)],
			jitter: time.Duration(random.IntN(500)) * time.Millisecond,
		}
		file := "tasks:\n"
		for j := range each {
			id := fmt.Sprint(w.name, "-", j)
			ids = append(ids, id)
			file += fmt.Sprintf("  - {id: %s, run: 'echo $MACHINE >>$SIDE/%s; sleep %.2f; echo once >>%[1]s; echo said'}\n", id, w.name, 0.5+random.Float64())
		}
		r.side.Write(w.name+".yaml", file)
		began, f := time.Now(), kinds[i%len(kinds)]
		w.run, err = r.client.Start(ctx, orchestrator.Request{File: "../" + w.name + ".yaml"})
		check(t, err)
		f.strike(r, w, r.atWork(w))
		r.awaitEnd(w)
		r.cluster.AwaitReady()
		t.Logf("%-26s %d tasks in %v", f.name, each, time.Since(began).Round(time.Second))
	}
	sent, fired := endMail(), r.checkJob()
	tips := r.checkTarget(ids)
	for _, m := range slices.Concat(r.orchestrators, r.workers) {
		if m.ended() {
			t.Errorf("%s has ended by itself", m.name)
		}
	}
	t.Logf("%d tasks, %d faults, %d tips, %d messages and %d firings in %v", len(ids), waves, tips, sent, fired, time.Since(started).Round(time.Second))
}

// atWork returns the first worker that begins one of a wave's tasks.
func (r *rig) atWork(w wave) (found *machine) {
	r.await("a worker to begin "+w.name, func() bool {
		began, _ := os.ReadFile(r.side.Dir + "/" + w.name) // the first task makes it
		if i := slices.IndexFunc(r.workers, func(m *machine) bool { return strings.Contains(string(began), m.name) }); i >= 0 {
			found = r.workers[i]
		}
		return found != nil
	})
	return found
}

// landing returns the orchestrator about when the wave's first changes are in its queue.
func (r *rig) landing(w wave) *machine {
	m := r.active(nil)
	time.Sleep(500*time.Millisecond + 2*w.jitter)
	return m
}

// depose keeps an orchestrator away until another has taken over. Back again, it must stand by and leave the remote alone.
func (r *rig) depose(m *machine, away, back func()) {
	const said = "another orchestrator has taken over"
	pushes := func() int { return strings.Count(m.Git("reflog", "origin/main"), "update by push") }
	before := strings.Count(m.log(), said)
	away()
	r.active(m)
	pushed := pushes()
	back()
	r.await(m.name+" to step down", func() bool { return strings.Count(m.log(), said) > before })
	if pushes() != pushed {
		r.t.Errorf("%s pushed after it was deposed", m.name)
	}
}

func (r *rig) awaitEnd(w wave) {
	run, err := r.client.Wait(r.ctx, w.run, nil)
	if err != nil || slices.ContainsFunc(run.Tasks, func(task orchestrator.Task) bool { return task.Status != orchestrator.Landed }) {
		now, _, _ := r.laptop.Try("coppice", "status", w.run)
		r.t.Fatalf("%s: %v\n%+v\n%s", w.name, err, run, now)
	}
}

// keepMailing has a session on the laptop write to the user. The function that it returns checks that each acknowledged message arrived once.
func (r *rig) keepMailing() (end func() int) {
	serverIn, clientOut, inErr := os.Pipe()
	clientIn, serverOut, outErr := os.Pipe()
	check(r.t, errors.Join(inErr, outErr))
	_, err := proc.NewGroup(r.laptop.Dir).Start(r.ctx, proc.Command{
		Args: []string{"coppice", "mcp", "--name", "writer"}, Dir: r.laptop.Dir, Env: r.laptop.Env, Stdin: serverIn, Stdout: serverOut,
	})
	check(r.t, errors.Join(err, serverIn.Close(), serverOut.Close()))
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(r.ctx, &mcp.IOTransport{Reader: clientIn, Writer: clientOut}, nil)
	check(r.t, err)
	stop, done := make(chan struct{}), make(chan []string, 1)
	go func() {
		var acknowledged []string
		defer func() { done <- acknowledged }()
		for i := 0; r.ctx.Err() == nil; i++ {
			text := fmt.Sprint("letter ", i)
			result, err := session.CallTool(r.ctx, &mcp.CallToolParams{Name: "SendMessage", Arguments: map[string]string{"to": "user", "message": text}})
			if err == nil && !result.IsError {
				acknowledged = append(acknowledged, text)
			}
			select {
			case <-stop:
				return
			case <-time.After(500 * time.Millisecond): // a session may send two a second
			}
		}
	}()
	return func() int {
		close(stop)
		acknowledged, arrived := <-done, map[string]int{}
		check(r.t, errors.Join(session.Close(), r.client.Mail(r.ctx, true, func(mail []orchestrator.Message) error {
			for _, m := range mail {
				arrived[m.Text]++
			}
			return nil
		})))
		for _, text := range acknowledged {
			if arrived[text] != 1 {
				r.t.Errorf("%s was acknowledged, and arrived %d times", text, arrived[text])
			}
		}
		if len(acknowledged) == 0 {
			r.t.Error("no message was acknowledged")
		}
		return len(acknowledged)
	}
}

// checkJob makes sure that no slot has two runs, and no run of the job lacks a slot.
func (r *rig) checkJob() (fired int) {
	_, err := r.client.PauseJob(r.ctx, "often")
	check(r.t, err)
	var slots []orchestrator.Slot
	r.await("the last firing", func() bool {
		slots, err = r.client.JobHistory(r.ctx, "often", 0)
		check(r.t, err)
		return len(slots) > 0 && !slices.ContainsFunc(slots, func(slot orchestrator.Slot) bool { return slot.Status == orchestrator.Running })
	})
	seen, files := map[int64]bool{}, strings.Fields(r.origin.Sh("git ls-tree --name-only main | grep fired- || true"))
	for _, slot := range slots {
		if seen[slot.Time.UnixNano()] {
			r.t.Errorf("the slot %v is there twice", slot.Time)
		}
		if seen[slot.Time.UnixNano()] = true; slot.Status == orchestrator.Skipped {
			continue
		}
		if fired++; slot.Status != orchestrator.Succeeded || !slices.Contains(files, "fired-"+slot.Run) {
			r.t.Errorf("the slot %+v left no file", slot)
		}
	}
	if fired != len(files) || fired == 0 {
		r.t.Errorf("%d slots fired, and left %q", fired, files)
	}
	return fired
}

// checkTarget makes sure that each task landed once, whole, and that each tip was tested.
func (r *rig) checkTarget(ids []string) (tips int) {
	landed := map[string]int{}
	for id := range strings.FieldsSeq(r.origin.Git("log", "--format=%(trailers:key=Coppice-Task,valueonly)", "main")) {
		landed[id]++
	}
	lines := strings.Fields(r.origin.Git("grep", "-c", "once", "main"))
	for _, id := range ids {
		if landed[id] != 1 || !slices.Contains(lines, "main:"+id+":1") {
			r.t.Errorf("%s landed %d times, or its file does not have one line", id, landed[id])
		}
	}
	tested, trees := strings.Fields(r.side.Read("tested")), strings.Fields(r.origin.Git("log", "--walk-reflogs", "--format=%T", "main"))
	for _, tree := range trees {
		if !slices.Contains(tested, tree) {
			r.t.Errorf("main moved to the untested tree %s", tree)
		}
	}
	if len(trees) == 0 {
		r.t.Error("the remote kept no record of its tips")
	}
	r.origin.Git("fsck", "--no-dangling")
	return len(trees)
}
