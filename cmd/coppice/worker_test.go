package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rogpeppe/go-internal/testscript"

	"coppice/internal/proc"
	"coppice/messaging" //nolint:depguard // losebundles goes behind the orchestrator's back
)

// worker NAME [FLAG...] starts a worker in $WORK/NAME, a clone with no remote, and waits until it is ready.
// It has $WORKER set to NAME, and any $WORKER_NKEY. In $WORK are NAME.log, NAME.pid and, once it has ended, NAME.exit.
func cmdWorker(ts *testscript.TestScript, _ bool, args []string) {
	name := args[0]
	clone := filepath.Join(ts.Getenv("WORK"), name)
	cmdSh(ts, false, []string{fmt.Sprintf(`cd $WORK; rm -f %[1]s.exit; test -d %[1]s || { git clone -q --no-local repo %[1]s; git -C %[1]s remote rm origin; }; env -0`, name)})
	env := append(splitEnv(ts.ReadFile("stdout")), "WORKER="+name)
	if key := ts.Getenv("WORKER_NKEY"); key != "" {
		env = append(env, "COPPICE_NATS_NKEY="+key)
	}
	log, err := os.Create(clone + ".log")
	ts.Check(err)
	group := proc.NewGroup(clone + " story")
	process, err := group.Start(context.Background(), proc.Command{
		Args: append([]string{"coppice", "worker", "--name", name}, args[1:]...), Dir: clone, Env: env, Stdout: log, Stderr: log,
	})
	ts.Check(errors.Join(err, log.Close()))
	ts.Check(os.WriteFile(clone+".pid", []byte(strconv.Itoa(process.PID())), 0o600))
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		code := 0
		if exit, ok := errors.AsType[*proc.ExitError](process.Wait()); ok {
			code = exit.Code
		}
		_ = os.WriteFile(clone+".exit", []byte(strconv.Itoa(code)), 0o600) // the story says that it is missing
	}()
	ts.Defer(func() {
		ts.Check(errors.Join(group.Kill(), proc.NewGroup(filepath.Join(clone, ".git/coppice/worker")).Kill()))
		<-ended
		text := ts.ReadFile(clone + ".log")
		if ts.Logf("%s.log:\n%s", name, text); hasCrashed(text) {
			ts.Fatalf("the worker %s crashed", name)
		}
	})
	cmdAwait(ts, false, []string{"coppice workers; grep 'is ready' $WORK/" + name + ".log"})
}

func splitEnv(listed string) []string {
	return strings.Split(strings.TrimSuffix(listed, "\x00"), "\x00")
}

// nobundles waits until the object store is empty.
func cmdNoBundles(ts *testscript.TestScript, _ bool, _ []string) {
	conn, err := nats.Connect(ts.Getenv("COPPICE_NATS_URL"))
	ts.Check(err)
	defer conn.Close()
	streams, err := jetstream.New(conn)
	ts.Check(err)
	bucket, err := streams.Stream(context.Background(), "OBJ_coppice_shop_bundles")
	ts.Check(err)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		info, err := bucket.Info(context.Background(), jetstream.WithSubjectFilter(">"))
		if ts.Check(err); info.State.Msgs == 0 {
			return
		} else if time.Now().After(deadline) {
			ts.Fatalf("the store holds %v", info.State.Subjects)
		}
	}
}

// losebundles PREFIX... deletes the bundles whose names start so, behind the orchestrator's back.
func cmdLoseBundles(ts *testscript.TestScript, _ bool, prefixes []string) {
	bus, err := messaging.Connect(messaging.Access{URL: ts.Getenv("COPPICE_NATS_URL"), Project: "shop"})
	ts.Check(err)
	defer bus.Close()
	const bundles messaging.Blobs = "bundles"
	blobs, err := bundles.List(context.Background(), bus)
	ts.Check(err)
	for _, prefix := range prefixes {
		lost := slices.DeleteFunc(slices.Clone(blobs), func(b messaging.Blob) bool { return !strings.HasPrefix(b.Name, prefix) })
		if len(lost) == 0 {
			ts.Fatalf("none of %v starts with %s", blobs, prefix)
		}
		for _, blob := range lost {
			ts.Check(bundles.Delete(context.Background(), bus, blob.Name))
		}
	}
}
