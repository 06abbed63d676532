package orchestrator

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"coppice/agents"
	"coppice/internal/natstest"
	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// TestRoles runs the shipped configuration, with a second project in the same account: the rights alone must keep that apart.
func TestRoles(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), t.TempDir()
	sure := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	shipped, err := os.ReadFile("../docs/nats-roles.conf")
	sure(err)
	config := strings.Replace(string(shipped), "users: [", "users: [\n{nkey: "+natstest.NewUser(t, filepath.Join(dir, "admin.nk"))+"}", 1)
	url := natstest.Start(t, natstest.Options{Config: config, Env: natstest.Users(t, dir)}).URL()
	connect := func(user, project string) (*messaging.Bus, error) {
		bus, err := messaging.Connect(messaging.Access{URL: url, Project: project, NKey: filepath.Join(dir, user+".nk")})
		if err == nil {
			t.Cleanup(bus.Close)
		}
		return bus, err
	}
	const bundles messaging.Blobs = "bundles"
	blog, err := connect("admin", "blog")
	sure(errors.Join(err, record.Runs.Create(ctx, blog), record.Transcripts.Create(ctx, blog)))
	person, err := connect("person", "shop")
	sure(err)
	lease, err := person.TakeLease(ctx, messaging.Holder{}, messaging.Holder{})
	sure(err)
	defer lease.Release()
	sure(errors.Join(record.Runs.Create(ctx, person), record.Transcripts.CreateShared(ctx, person), bundles.Create(ctx, person)))
	var approvals atomic.Int32
	sure(protocol.Answer.Handle(ctx, person, func(context.Context, protocol.AnswerRequest) (protocol.None, error) {
		approvals.Add(1)
		return protocol.None{}, nil
	}))
	sure(protocol.Sessions.Handle(ctx, person, func(context.Context, protocol.None) ([]record.Session, error) { return nil, nil }))

	var position messaging.Position
	for written, role := range []messaging.Role{messaging.Worker, messaging.Session} {
		bus, err := connect(string(role), "shop")
		if sure(err); bus.Role() != role {
			t.Errorf("%s has the role %s", role, bus.Role())
		}
		_, err = protocol.Sessions.Call(ctx, bus, protocol.None{})
		sure(err)
		if role == messaging.Worker {
			_, err = record.Transcripts.Append(ctx, bus, "a.1", 0, []agents.Entry{{}})
			sure(errors.Join(err, bundles.Put(ctx, bus, "a", strings.NewReader("work")), bundles.Get(ctx, bus, "a", io.Discard)))
		}
		_, approve := protocol.Answer.Call(ctx, bus, protocol.AnswerRequest{})
		_, start := protocol.Start.Call(ctx, bus, protocol.StartRequest{})
		_, job := protocol.AgentPutJob.Call(ctx, bus, protocol.PutJobRequest{})
		_, other := connect(string(role), "blog")
		holder, err := bus.Holder(ctx)
		sure(err)
		_, take := bus.TakeLease(ctx, holder, messaging.Holder{})
		for what, err := range map[string]error{
			"approve": approve, "start a run": start, "make a job": job, "join another project": other, "take the lease": take,
			"write a run": record.Runs.Add(ctx, bus, "a", record.Update{}), "delete a run": record.Runs.Delete(ctx, bus, "a"),
			"delete a bundle": bundles.Delete(ctx, bus, "a"),
		} {
			if _, refused := errors.AsType[messaging.Refusal](err); !refused {
				t.Errorf("a %s could %s: %v", role, what, err)
			}
		}

		raw := checkRawRights(t, url, filepath.Join(dir, string(role)+".nk"))
		// The server answers on any subject that a request names, and so would a careless orchestrator.
		end, err := record.Runs.End(ctx, person, "a")
		sure(err)
		for _, reply := range []string{"coppice.shop.person.answer", "coppice.shop.store.runs.key.a"} {
			sure(raw.PublishMsg(&nats.Msg{Subject: "coppice.shop.agent.sessions", Reply: reply, Header: nats.Header{"Coppice-Part": {"id 0 1"}}}))
			sure(raw.PublishRequest("$JS.API.STREAM.MSG.GET.coppice_shop_transcripts", reply, []byte(`{"seq": 1}`)))
		}
		for now := end; now == end; time.Sleep(5 * time.Millisecond) {
			now, err = record.Runs.End(ctx, person, "a")
			sure(err)
		}
		position, err = record.Runs.Append(ctx, person, "a", position, record.Update{})
		sure(err)
		if updates, _, err := record.Runs.Read(ctx, person, "a", 0); len(updates) != written+1 || err != nil {
			t.Errorf("after a %s's stray replies the run has %d records, %v", role, len(updates), err)
		}
	}
	admin, err := connect("admin", "shop")
	sure(err)
	if _, err := protocol.Answer.Call(ctx, admin, protocol.AnswerRequest{}); err != nil || approvals.Load() != 1 {
		t.Errorf("%d approvals arrived, of which one was a person's: %v", approvals.Load(), err)
	}
}

// checkRawRights goes round Coppice's own client, and returns the connection.
func checkRawRights(t *testing.T, url, seed string) *nats.Conn {
	t.Helper()
	key, err := nats.NkeyOptionFromSeed(seed)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := nats.Connect(url, key, nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	barred := func(subject string, err error) {
		t.Helper()
		if err := errors.Join(err, conn.Flush(), conn.LastError()); err == nil || !strings.Contains(err.Error(), `"`+subject+`"`) {
			t.Errorf("%s may use %s: %v", filepath.Base(seed), subject, err)
		}
	}
	for _, subject := range []string{
		"coppice.shop.inbox.person.id.1", "coppice.shop.store.lease", "coppice.shop.store.transcripts.term", "coppice.blog.agent.send",
		"$JS.API.STREAM.MSG.GET.coppice_blog_runs", "$JS.API.STREAM.MSG.GET.coppice_blog_transcripts", "$JS.API.DIRECT.GET.coppice_blog_runs",
		"$JS.API.STREAM.MSG.GET.coppice_shop_jobs", "$JS.API.STREAM.LIST", "$JS.API.STREAM.CREATE.copy", "$JS.API.STREAM.UPDATE.coppice_shop_runs",
		"$JS.API.STREAM.DELETE.coppice_shop_runs", "$JS.API.STREAM.MSG.DELETE.coppice_shop_runs", "$JS.API.STREAM.SNAPSHOT.coppice_blog_runs",
		"$JS.API.CONSUMER.CREATE.coppice_shop_transcripts", "$JS.API.CONSUMER.CREATE.coppice_blog_runs.reader",
	} {
		barred(subject, conn.Publish(subject, nil))
	}
	for _, subject := range []string{">", "_INBOX.>", "coppice.blog.>", "coppice.shop.inbox.person.>", "coppice.shop.inbox.*.>", "coppice.shop.person.>", "coppice.shop.agent.>"} {
		_, err := conn.SubscribeSync(subject)
		barred(subject, err)
	}
	return conn
}
