package orchestrator

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"coppice/agents"
	"coppice/configs"
	"coppice/internal/natstest"
	"coppice/messaging"
	"coppice/orchestrator/internal/courier"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/repository"
	"coppice/worktree"
)

// What the simulation supposes of agents.
const (
	simWorkers, simPlaces = 200, 50
	turnTime              = 10 * time.Second
	turnsPerEdit          = 4
	turnsPerTask          = 50
)

// puppet speaks a worker's protocol on a connection of its own, and has no worktree, process or model.
type puppet struct {
	bus *messaging.Bus
	// change is real, and bundle is its bundle.
	change worktree.Change
	bundle []byte

	mu       sync.Mutex
	attempts []record.AttemptRef
}

func (p *puppet) attend(ctx context.Context, name string, seated *sync.WaitGroup, lost *atomic.Int64) {
	request := protocol.PollRequest{
		Worker: protocol.Worker{Name: name, Parallel: simPlaces, Lease: configs.DefaultLease}, FleetVersion: protocol.FleetVersion, Holds: map[string]bool{},
	}
	for ctx.Err() == nil {
		request.Number++
		orders, _ := protocol.Poll.Call(ctx, p.bus, request) // the next says it all again
		for _, key := range orders.Stop {
			delete(request.Holds, key)
		}
		p.mu.Lock()
		for _, grant := range orders.Grants {
			if request.Holds[grant.Attempt.ChangeID()] = false; grant.Attempt.Attempt > 1 {
				lost.Add(1)
			} else {
				p.attempts = append(p.attempts, grant.Attempt)
				seated.Done()
			}
		}
		p.mu.Unlock()
	}
}

// turn reads the mail, stores a reply and a result, and reports their cost.
func (p *puppet) turn(ctx context.Context, ref record.AttemptRef) error {
	_, err := protocol.Fetch.Call(ctx, p.bus, protocol.FetchRequest{Address: ref.Address()})
	var position messaging.Position
	for i := 0; i < 2 && err == nil; i++ {
		position, err = record.Transcripts.Append(ctx, p.bus, ref.Key(), position, []agents.Entry{agents.Note(strings.Repeat(rand.Text(), 80))})
	}
	return errors.Join(err, protocol.Activity.Publish(p.bus, protocol.ActivityNotice{Attempt: ref, Text: "thinking", Usage: &agents.Usage{OutputTokens: 1}}))
}

func (p *puppet) upload(ctx context.Context, ref record.AttemptRef) (protocol.Parcel, error) {
	parcel := protocol.Parcel{Attempt: ref, Work: p.change, Upload: rand.Text()}
	return parcel, courier.Bundles.Put(ctx, p.bus, parcel.Bundle(), bytes.NewReader(p.bundle))
}

// BenchmarkSimulatedCluster seats 10,000 agents on 200 puppets, with a real orchestrator and NATS server. It then
// drives each kind of traffic as fast as it goes, and compares that with what so many agents would ask for.
func BenchmarkSimulatedCluster(b *testing.B) {
	access := messaging.Access{URL: natstest.Start(b, natstest.Options{}).URL(), Project: "simulation"}
	s := newServed(b, "COPPICE_NATS_URL="+access.URL, "COPPICE_PROJECT="+access.Project, "COPPICE_WORKER_PARALLEL=0", "COPPICE_PARALLEL=10000").restart()
	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()
	puppets := newPuppets(s, access, simWorkers)
	var seated sync.WaitGroup
	var lost atomic.Int64
	seated.Add(simWorkers * simPlaces)
	for i, p := range puppets {
		go p.attend(ctx, fmt.Sprint("puppet", i), &seated, &lost)
	}

	fmt.Printf("\nA SIMULATION of %d workers and %d agents\n\n| Traffic | Served a second | Asked for | Ratio |\n|---|---|---|---|\n", simWorkers, simWorkers*simPlaces)
	tightest, least := "", 0.0
	measure := func(traffic string, count int, everyTurns float64, drive func()) {
		began := time.Now()
		drive()
		rate, asked := float64(count)/time.Since(began).Seconds(), simWorkers*simPlaces/turnTime.Seconds()/everyTurns
		if fmt.Printf("| %s | %.0f | %.0f | %.2f |\n", traffic, rate, asked, rate/asked); tightest == "" || rate/asked < least {
			tightest, least = traffic, rate/asked
		}
	}
	each := func(do func(p *puppet, held []record.AttemptRef) error) {
		var all errgroup.Group
		for _, p := range puppets {
			p.mu.Lock()
			held := p.attempts
			p.mu.Unlock()
			all.Go(func() error { return do(p, held) })
		}
		s.check(all.Wait())
	}

	items := make([]int, simWorkers*simPlaces)
	for i := range items {
		items[i] = i
	}
	tasks, _ := json.Marshal([]map[string]any{{"id": "agent", "prompt": "Work on {{item}}", "each": items}})
	s.repo.Write("../tasks.json", string(tasks))
	measure("Tasks started", len(items), turnsPerTask, func() {
		_, err := s.Start(ctx, Request{File: "../tasks.json"})
		s.check(err)
		seated.Wait()
	})
	measure("Turns", len(items), 1, func() {
		each(func(p *puppet, held []record.AttemptRef) (err error) {
			for _, ref := range held {
				err = errors.Join(err, p.turn(ctx, ref))
			}
			return err
		})
	})
	measure("Snapshots taken in", simWorkers, turnsPerEdit, func() {
		each(func(p *puppet, held []record.AttemptRef) error {
			parcel, err := p.upload(ctx, held[0])
			if err == nil {
				_, err = protocol.Checkpoint.Call(ctx, p.bus, parcel)
			}
			return err
		})
	})
	measure("Changes landed, with no gate", simWorkers, turnsPerTask, func() {
		each(func(p *puppet, held []record.AttemptRef) error {
			parcel, err := p.upload(ctx, held[0])
			if err == nil {
				_, err = protocol.Finish.Call(ctx, p.bus, protocol.Result{Attempt: held[0], Work: p.change, Upload: parcel.Upload, Message: "Add a file"})
			}
			return err
		})
		s.repo.Sh(fmt.Sprintf(`for i in $(seq 1200); do test $(git rev-list --count main) -gt %d && exit; sleep 0.1; done; exit 1`, simWorkers))
	})
	behind := s.repo.Git("rev-parse", "main~10")
	measure("Tips sent to workers", simWorkers, turnsPerTask, func() {
		each(func(p *puppet, _ []record.AttemptRef) error {
			reply, err := protocol.Obtain.Call(ctx, p.bus, protocol.ObtainRequest{Target: worktree.Target{Branch: "main"}, Have: []string{behind}})
			if err != nil {
				return err
			}
			return errors.Join(courier.Bundles.Get(ctx, p.bus, reply.Bundle, io.Discard), protocol.Obtained.Publish(p.bus, reply.Bundle))
		})
	})
	fmt.Printf("\nThe first bottleneck: %s, at about %.0f agents. %d leases were lost.\n", strings.ToLower(tightest), least*simWorkers*simPlaces, lost.Load())
	b.ReportMetric(0, "ns/op")
}

// newPuppets makes their changes in a clone, so that the orchestrator has to take them in.
func newPuppets(s *served, access messaging.Access, count int) (puppets []*puppet) {
	clone := s.repo.At(s.repo.Dir + "-clone")
	s.repo.Git("clone", "-q", "--no-local", ".", clone.Dir)
	base := clone.Git("rev-parse", "HEAD")
	commits := clone.Sh(fmt.Sprintf(`for i in $(seq %d); do
		printf 'commit refs/heads/b%%d\ncommitter T <t@example.com> 1 +0000\ndata 0\nfrom %s\nM 644 inline file%%d\ndata <<END\n%%d\nEND\n' $i $i $i
	done | git fast-import --quiet; git rev-parse --glob='refs/heads/b*'`, count, base))
	repo, err := repository.Open(s.t.Context(), clone.Dir, clone.Env, s.procs)
	s.check(err)
	defer repo.Close()
	for commit := range strings.FieldsSeq(commits) {
		var bundle bytes.Buffer
		_, err := repo.WriteBundle(s.t.Context(), &bundle, commit, []string{base})
		s.check(err)
		bus, err := messaging.Connect(access)
		s.check(err)
		s.t.Cleanup(bus.Close)
		puppets = append(puppets, &puppet{bus: bus.Insistent(), change: worktree.Change{Commit: commit, Base: base}, bundle: bundle.Bytes()})
	}
	return puppets
}
