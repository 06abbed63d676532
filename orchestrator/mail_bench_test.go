package orchestrator

import (
	"io"
	"log"
	"net"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

type unixDialer string

func (path unixDialer) Dial(_, _ string) (net.Conn, error) { return net.Dial("unix", string(path)) }

// BenchmarkMail times a message from one client's send until it is acknowledged
// and a waiting client has it. In turn with that, it times a bare JetStream
// publish and consume on the same server, which syncs both.
func BenchmarkMail(b *testing.B) {
	s, ctx, text := newServed(b).restart(), b.Context(), strings.Repeat("word ", 40)
	reader := s.join("reader")
	dial := func() jetstream.JetStream {
		conn, err := nats.Connect("", nats.SetCustomDialer(unixDialer(s.home.Socket())), nats.SkipHostLookup(), nats.NoReconnect())
		s.check(err)
		b.Cleanup(conn.Close)
		streams, err := jetstream.New(conn)
		s.check(err)
		return streams
	}
	publisher := dial()
	stream, err := dial().CreateStream(ctx, jetstream.StreamConfig{Name: "bare", Subjects: []string{"bare"}})
	s.check(err)
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true})
	s.check(err)
	consumed := make(chan struct{}, 1)
	consuming, err := consumer.Consume(func(jetstream.Msg) { consumed <- struct{}{} })
	s.check(err)
	defer consuming.Stop()

	var ours, bare []time.Duration
	for b.Loop() {
		for range 1000 {
			fetched := make(chan protocol.Unread)
			go func() {
				unread, _ := protocol.Fetch.Call(ctx, s.bus, protocol.FetchRequest{Address: reader.Address, Wait: time.Minute}) // no mail fails below
				fetched <- unread
			}()
			start := time.Now()
			_, err := s.Send(ctx, "reader", text)
			s.check(err)
			seq := (<-fetched).Messages[0].Seq
			ours = append(ours, time.Since(start))
			_, err = protocol.MarkRead.Call(ctx, s.bus, protocol.MarkRequest{Address: reader.Address, Through: seq})
			s.check(err)

			start = time.Now()
			_, err = publisher.Publish(ctx, "bare", []byte(text))
			s.check(err)
			<-consumed
			bare = append(bare, time.Since(start))
		}
	}
	median := func(times []time.Duration) float64 {
		return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "mail-ms")
	b.ReportMetric(median(bare), "bare-ms")
	b.ReportMetric(median(ours)/median(bare), "times-bare")
}

// BenchmarkSleepers starts a daemon on a store with 10,000 sleeping agents, and
// measures this process for one whole period of the daemon's look at the clock.
func BenchmarkSleepers(b *testing.B) {
	const runs, each = 100, 100
	s, ctx := newServed(b).restart(), b.Context()
	s.stop()
	s.stop = func() {}
	server, err := messaging.StartServer(filepath.Join(string(s.home), "store"), log.New(io.Discard, "", 0))
	s.check(err)
	bus, err := server.Connect()
	s.check(err)
	for run := range runs {
		update := record.Update{Settings: &record.Settings{}, Specs: map[int]record.Spec{}, States: map[int]record.State{}, Run: record.Run{
			ID: "run" + strconv.Itoa(run), Status: record.Running, Tasks: each,
			Target: "main", Landing: worktree.Target{Branch: "main"}, Origin: s.repo.Git("rev-parse", "main"),
		}}
		for task := range each {
			wakeup := record.Wakeup{At: time.Now().Add(time.Hour + time.Duration(run*each+task)*time.Second)}
			update.Specs[task] = record.Spec{ID: strconv.Itoa(task), Prompt: "Sleep"}
			update.States[task] = record.State{Status: record.Waiting, Asleep: true, Attempt: 1, Wakeup: &wakeup}
		}
		s.check(record.Runs.Add(ctx, bus, update.Run.ID, update))
	}
	bus.Close()
	server.Close()
	listed, err := s.restart().Agents(ctx, "")
	if s.check(err); len(listed) != runs*each || !strings.HasPrefix(listed[0].WaitsFor, "asleep") {
		b.Fatalf("%d agents are listed", len(listed))
	}
	used := func() time.Duration {
		var usage syscall.Rusage
		s.check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	before := used()
	for b.Loop() {
		time.Sleep(30 * time.Second)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*(used()-before).Seconds()/b.Elapsed().Seconds(), "%-of-core")
	b.ReportMetric(float64(runtime.NumGoroutine()), "goroutines")
}
