package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"coppice/internal/gittest"
	"coppice/internal/natstest"
	"coppice/internal/proc"
	"coppice/orchestrator"
)

// rig is a team's machines: three NATS servers, a git remote, two orchestrators, three workers and a laptop.
type rig struct {
	t       *testing.T
	ctx     context.Context
	cluster *natstest.Cluster
	streams jetstream.JetStream
	// side holds the clones and what commands leave outside them.
	side, origin           *gittest.Repo
	orchestrators, workers []*machine
	laptop                 *machine
	client                 *orchestrator.Client
}

// machine is a clone with a home and a link of its own, and the process that runs there.
type machine struct {
	*gittest.Repo
	rig     *rig
	name    string
	link    *natstest.Link
	args    []string
	process *proc.Process
}

func newRig(ctx context.Context, t *testing.T) *rig {
	seed := gittest.New(t, map[string]string{"job.yaml": `tasks: [{id: job, run: 'echo $COPPICE_RUN >fired-$COPPICE_RUN'}]`})
	r := &rig{t: t, ctx: ctx, side: seed.At(filepath.Dir(seed.Dir))}
	r.side.Sh("git clone -q --bare repo origin.git; git -C origin.git config core.logAllRefUpdates true")
	r.origin = seed.At(filepath.Join(r.side.Dir, "origin.git"))
	r.cluster = natstest.Start(t, natstest.Options{Nodes: 3})
	conn, err := nats.Connect(r.cluster.URL(), nats.MaxReconnects(-1), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	check(t, err)
	t.Cleanup(conn.Close)
	r.streams, err = jetstream.New(conn)
	check(t, err)

	for _, name := range []string{"o1", "o2"} {
		m := r.newMachine(name, "serve")
		m.Env = append(m.Env, "COPPICE_WORKER_PARALLEL=1")
		r.orchestrators = append(r.orchestrators, m)
		m.start()
	}
	r.laptop = r.newMachine("laptop")
	r.client, err = orchestrator.Open(ctx, orchestrator.Options{Dir: r.laptop.Dir, Env: r.laptop.Env})
	check(t, err)
	t.Cleanup(r.client.Close)
	r.active(nil)
	for _, name := range []string{"w1", "w2", "w3"} {
		m := r.newMachine(name, "worker", "--parallel", "2", "--name", name)
		m.Git("remote", "rm", "origin")
		r.workers = append(r.workers, m)
		m.start()
	}
	return r
}

func (r *rig) newMachine(name string, args ...string) *machine {
	m := &machine{Repo: r.side.At(filepath.Join(r.side.Dir, name)), rig: r, name: name, args: args, link: r.cluster.NewLink(r.t)}
	r.side.Sh("git clone -q --no-local origin.git " + name + "; cp -R home home-" + name)
	r.side.Write("home-"+name+"/.config/coppice/config.yaml", `
project: shop
remote: origin
gate: git rev-parse 'HEAD^{tree}' >>$SIDE/tested
worktrees: {strategy: reuse}
nats: {url: "`+m.link.URL+`"}`)
	m.Env = slices.Concat(m.Env, []string{"HOME=" + r.side.Dir + "/home-" + name, "SIDE=" + r.side.Dir, "MACHINE=" + name, "GORACE=atexit_sleep_ms=0"})
	r.t.Cleanup(func() {
		if m.process == nil {
			return
		}
		m.kill()
		home := filepath.Join(m.Dir, ".git/coppice")
		check(r.t, errors.Join(proc.NewGroup(home).Kill(), proc.NewGroup(filepath.Join(home, "worker")).Kill()))
		if log := m.log(); r.t.Failed() || strings.Contains(log, "goroutine ") {
			r.t.Errorf("%s said:\n%s", name, log)
		}
	})
	return m
}

func (m *machine) start() {
	log, err := os.OpenFile(m.Dir+".log", os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	check(m.rig.t, err)
	m.process, err = proc.Detach(proc.Command{Args: append([]string{"coppice"}, m.args...), Dir: m.Dir, Env: m.Env, Stdout: log, Stderr: log})
	check(m.rig.t, errors.Join(err, log.Close()))
}

func (m *machine) log() string { return m.rig.side.Read(m.name + ".log") }

func (m *machine) ended() bool {
	select {
	case <-m.process.Done():
		return true
	default:
		return false
	}
}

func (m *machine) signal(signal syscall.Signal) {
	if !m.ended() {
		_ = syscall.Kill(m.process.PID(), signal) // it may just have ended
	}
}

func (m *machine) kill() {
	m.signal(syscall.SIGKILL)
	<-m.process.Done()
}

// await ends the test when its time is up.
func (r *rig) await(what string, holds func() bool) {
	r.t.Helper()
	for !holds() {
		select {
		case <-r.ctx.Done():
			r.t.Fatal("time ran out while waiting for " + what)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// active waits for an orchestrator other than gone to answer, and returns it.
func (r *rig) active(gone *machine) (found *machine) {
	r.await("an orchestrator", func() bool {
		daemon, _ := r.client.Daemon(r.ctx)
		for _, m := range r.orchestrators {
			if m != gone && m.ended() {
				r.t.Fatalf("%s has ended by itself", m.name)
			}
			if m != gone && strings.HasSuffix(daemon.Orchestrator, ":"+m.Dir) {
				found = m
			}
		}
		return found != nil
	})
	return found
}

// leader waits for a server other than gone to lead a stream, and returns it.
func (r *rig) leader(stream string, gone *natstest.Node) (found *natstest.Node) {
	r.await("a leader of "+stream, func() bool {
		briefly, cancel := context.WithTimeout(r.ctx, 2*time.Second)
		defer cancel()
		s, err := r.streams.Stream(briefly, "coppice_shop_"+stream)
		for _, n := range r.cluster.Nodes {
			if err == nil && n != gone && n.Name == s.CachedInfo().Cluster.Leader {
				found = n
			}
		}
		if found == nil && gone != nil && r.streams.Conn().ConnectedServerName() == gone.Name {
			_ = r.streams.Conn().ForceReconnect()
		}
		return found != nil
	})
	return found
}
