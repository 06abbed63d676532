package messaging

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"strconv"
	"testing"
	"testing/iotest"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"coppice/internal/natstest"
)

func join(t *testing.T, url, project string) *Bus {
	t.Helper()
	bus, err := Connect(Access{URL: url, Project: project})
	check(t, err)
	t.Cleanup(bus.Close)
	return bus
}

func lead(t *testing.T, bus *Bus) *Lease {
	t.Helper()
	for {
		seen, err := bus.Holder(t.Context())
		check(t, err)
		if lease, err := bus.TakeLease(t.Context(), seen, Holder{}); !errors.Is(err, ErrStale) {
			check(t, err)
			return lease
		}
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return data
}

func TestLargeThingsPassTheServersLimit(t *testing.T) {
	t.Parallel()
	const (
		journal Journal[[]byte]          = "test"
		echo    Endpoint[[]byte, []byte] = "echo"
		blobs   Blobs                    = "test"
	)
	ctx, url, large := t.Context(), natstest.Start(t, natstest.Options{}).URL(), noise(3<<20+1)
	one, other, stranger := join(t, url, "shop"), join(t, url, "shop"), join(t, url, "blog")

	check(t, echo.Handle(ctx, one, func(_ context.Context, data []byte) ([]byte, error) { return data, nil }))
	if got, err := echo.Call(ctx, other, large); !bytes.Equal(got, large) {
		t.Errorf("echo: %d bytes, %v", len(got), err)
	}
	if _, err := echo.Call(ctx, stranger, nil); !errors.Is(err, ErrDisconnected) {
		t.Errorf("a call from another project: %v", err)
	}

	check(t, errors.Join(journal.Create(ctx, one), journal.Create(ctx, stranger)))
	want := [][]byte{[]byte("small"), large}
	for i := range 100 {
		want = append(want, []byte(strconv.Itoa(i)))
	}
	var last Position
	for _, record := range want {
		var err error
		last, err = journal.Append(ctx, one, "a.1", last, record)
		check(t, errors.Join(err, journal.Add(ctx, one, "b", record[:1])))
	}
	if _, err := journal.Append(ctx, other, "a.1", 1, nil); !errors.Is(err, ErrStale) {
		t.Errorf("append after an old position: %v", err)
	}
	if got, end, err := journal.Read(ctx, other, "a.1", 0); !slices.EqualFunc(got, want, bytes.Equal) || end != last {
		t.Errorf("read %d records up to %d, %v", len(got), end, err)
	}
	if got, err := journal.Latest(ctx, other); len(got) != 2 || string(got[0]) != "99" || string(got[1]) != "9" {
		t.Errorf("latest: %q, %v", got, err)
	}
	if got, _, err := journal.Read(ctx, stranger, ">", 0); len(got) > 0 || err != nil {
		t.Errorf("another project read %d records, %v", len(got), err)
	}
	check(t, errors.Join(journal.Delete(ctx, one, "a.1"), journal.KeepLast(ctx, one, "b", 2)))
	info, err := api[server.JSApiStreamInfoResponse](ctx, one.cluster.stream("test"), "INFO", struct{}{})
	if check(t, err); info.State.Msgs != 3 {
		t.Errorf("%d messages are left, want two records and a mark", info.State.Msgs)
	}

	check(t, blobs.Create(ctx, one))
	check(t, errors.Join(blobs.Put(ctx, one, "run/1", bytes.NewReader(want[0])), blobs.Put(ctx, one, "run/1", bytes.NewReader(large))))
	var got bytes.Buffer
	if err := blobs.Get(ctx, other, "run/1", &got); !bytes.Equal(got.Bytes(), large) {
		t.Errorf("blob: %d bytes, %v", got.Len(), err)
	}
	if list, err := blobs.List(ctx, other); len(list) != 1 || list[0].Name != "run/1" || list[0].Unfinished {
		t.Errorf("list: %v, %v", list, err)
	}
	objects, err := must(jetstream.New(other.cluster.conn)).ObjectStore(ctx, "coppice_shop_test")
	check(t, err)
	if got, err := objects.GetBytes(ctx, "run/1"); !bytes.Equal(got, large) {
		t.Errorf("NATS's own client read %d bytes, %v", len(got), err)
	}
	check(t, blobs.Delete(ctx, one, "run/1"))
	if err := blobs.Get(ctx, other, "run/1", io.Discard); !errors.Is(err, errNoBlob) {
		t.Errorf("a deleted blob: %v", err)
	}

	if blobs.Put(ctx, one, "cut", io.MultiReader(bytes.NewReader(large), iotest.ErrReader(io.ErrClosedPipe))) == nil {
		t.Error("a blob that was cut short was stored")
	}
	if list, err := blobs.List(ctx, other); len(list) != 1 || list[0].Name != "cut" || !list[0].Unfinished {
		t.Errorf("what a Put has left: %v, %v", list, err)
	}
	check(t, blobs.Delete(ctx, one, "cut"))
	if list, err := blobs.List(ctx, other); len(list) > 0 || err != nil {
		t.Errorf("after deleting all: %v, %v", list, err)
	}
}

func TestEnvironmentsStayOffTheCluster(t *testing.T) {
	t.Parallel()
	type inner struct{ Env []string }
	type request struct {
		Env   []string
		Inner inner
	}
	const ask Endpoint[request, int] = "ask"
	ctx, cluster := t.Context(), natstest.Start(t, natstest.Options{})
	link, secret := cluster.NewLink(t), []string{rand.Text()}
	traffic := link.Record()
	embedded, local := serve(t, t.TempDir())
	daemon, err := embedded.Connect()
	check(t, err)
	defer daemon.Close()
	check(t, errors.Join(daemon.Join(Access{URL: link.URL, Project: "shop"}), local.Join(Access{URL: link.URL, Project: "shop"})))
	got := make(chan request, 1)
	check(t, ask.Handle(ctx, daemon, func(_ context.Context, r request) (int, error) { got <- r; return 0, nil }))
	far := join(t, link.URL, "shop")
	if _, err := ask.Call(ctx, far, request{}); !errors.Is(err, ErrDisconnected) {
		t.Fatalf("a request to a daemon that is starting: %v", err)
	}
	daemon.Admit(func() []string { return []string{"lent"} })

	for bus, want := range map[*Bus]string{local: secret[0], far: "lent"} {
		_, err := ask.Call(ctx, bus, request{secret, inner{secret}})
		check(t, err)
		if r := <-got; r.Env[0] != want || r.Inner.Env[0] != want {
			t.Errorf("the handler got %v, want %s", r, want)
		}
	}
	if !bytes.Contains(traffic(), []byte("coppice.shop.ask")) || bytes.Contains(traffic(), []byte(secret[0])) {
		t.Errorf("the traffic: %q", traffic())
	}
}

func TestAnAppendWhoseAcknowledgementIsLostIsStoredOnce(t *testing.T) {
	t.Parallel()
	const fenced, shared Journal[int] = "fenced", "shared"
	ctx, cluster := t.Context(), natstest.Start(t, natstest.Options{})
	link := cluster.NewLink(t)
	writer, reader := join(t, link.URL, "shop"), join(t, cluster.URL(), "shop")
	defer lead(t, writer).Release()
	check(t, errors.Join(fenced.Create(ctx, writer), shared.CreateShared(ctx, writer)))
	for _, journal := range []Journal[int]{fenced, shared} {
		for key, write := range map[string]func() error{
			"append": func() error { _, err := journal.Append(ctx, writer, "append", 0, 1); return err },
			"add":    func() error { return journal.Add(ctx, writer, "add", 1) },
		} {
			link.Set(natstest.Deaf)
			done := make(chan error)
			go func() { done <- write() }()
			for !must(journal.Has(ctx, reader, key)) {
				time.Sleep(5 * time.Millisecond)
			}
			link.Set(natstest.Whole)
			check(t, <-done)
			if got, _, err := journal.Read(ctx, reader, key, 0); len(got) != 1 {
				t.Errorf("%s to %s: %v, %v", key, journal, got, err)
			}
		}
	}
}

func TestTheServerRefusesAHolderThatWasSucceeded(t *testing.T) {
	t.Parallel()
	const journal Journal[string] = "test"
	ctx, url := t.Context(), natstest.Start(t, natstest.Options{}).URL()
	for name, write := range map[string]func(*Bus) error{
		"add":    func(bus *Bus) error { return journal.Add(ctx, bus, "kept", "late") },
		"append": func(bus *Bus) error { _, err := journal.Append(ctx, bus, "new", 0, "late"); return err },
		"delete": func(bus *Bus) error { return journal.Delete(ctx, bus, "kept") },
	} {
		old, next := join(t, url, name), join(t, url, name)
		lease := lead(t, old) // it stays sure of itself for some seconds
		check(t, journal.Create(ctx, old))
		check(t, journal.Add(ctx, old, "kept", "early"))
		defer lead(t, next).Release()
		check(t, journal.Create(ctx, next))
		if err := write(old); !errors.Is(err, ErrLeaseLost) || !errors.Is(lease.Hold(ctx), ErrLeaseLost) {
			t.Errorf("%s: %v", name, err)
		}
		if got, _, err := journal.Read(ctx, next, ">", 0); !slices.Equal(got, []string{"early"}) {
			t.Errorf("after %s: %q, %v", name, got, err)
		}
	}
}

// A leader places no stream on a server that it has not heard from since it started.
func TestAStreamWaitsForAServerThatStartsLate(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, natstest.Options{Nodes: 3})
	bus := join(t, cluster.URL(), "shop")
	for _, n := range cluster.Nodes {
		n.Kill()
	}
	cluster.Nodes[0].Start()
	cluster.Nodes[1].Start()
	probe := bus.cluster.stream("probe")
	_, err := api[struct{}](t.Context(), probe, "CREATE", server.StreamConfig{Name: probe.name, Replicas: 3, Storage: server.FileStorage})
	if !is(err, server.JSClusterNoPeersErrF) {
		t.Fatalf("with two servers, the answer is %v", err)
	}
	created := make(chan error)
	go func() { created <- Journal[int]("test").Create(t.Context(), bus) }()
	cluster.Nodes[2].Start()
	check(t, <-created)
}

func TestAppendsOutlastTheLeader(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*natstest.Node){
		"killed":   (*natstest.Node).Kill,
		"isolated": func(n *natstest.Node) { n.SetRoutes(natstest.Cut) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			appendThrough(t, fault)
		})
	}
}

// appendThrough reads back each write as the writer would if it had just moved to the first leader,
// which after the fault has only stale records.
func appendThrough(t *testing.T, fault func(*natstest.Node)) {
	const journal Journal[int] = "test"
	ctx, cluster := t.Context(), natstest.Start(t, natstest.Options{Nodes: 3})
	writer, reader := join(t, cluster.URL(), "shop"), join(t, cluster.URL(), "shop")
	defer lead(t, writer).Release()
	check(t, journal.Create(ctx, writer))
	info, err := api[server.JSApiStreamInfoResponse](ctx, writer.cluster.stream("test"), "INFO", struct{}{})
	if check(t, err); info.Config.Replicas != 3 {
		t.Errorf("%d replicas", info.Config.Replicas)
	}
	leader := cluster.Nodes[slices.IndexFunc(cluster.Nodes, func(n *natstest.Node) bool { return n.Name == info.Cluster.Leader })]
	for reader.cluster.conn.ConnectedServerName() != leader.Name {
		reader = join(t, cluster.URL(), "shop")
	}
	var want []int
	var last Position
	killed := make(chan struct{})
	for i := range 60 {
		if i == 30 {
			go func() { fault(leader); close(killed) }()
		}
		last, err = journal.Append(ctx, writer, "a", last, i)
		check(t, err)
		reader.cluster.stream("test").writeAfter(uint64(last))
		if end, err := journal.End(ctx, reader, "a"); end != last {
			t.Fatalf("a read after the write of %d found %d, %v", last, end, err)
		}
		want = append(want, i)
	}
	<-killed
	if got, _, err := journal.Read(ctx, reader, "a", 0); !slices.Equal(got, want) {
		t.Errorf("read %v, %v", got, err)
	}
}
