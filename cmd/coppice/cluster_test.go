package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"coppice/internal/natstest"
)

// testKey holds a story's test among its values.
type testKey struct{}

// cluster [FILE] starts a NATS server, with the file added to its configuration, and puts
// the story's commands in the project shop there. $NATS is the server's host and port,
// and $WORK gets person.nk, worker.nk and session.nk.
func cmdCluster(ts *testscript.TestScript, _ bool, args []string) {
	t := ts.Value(testKey{}).(testing.TB)
	options := natstest.Options{Env: natstest.Users(t, ts.Getenv("WORK"))}
	if len(args) > 0 {
		options.Config = ts.ReadFile(args[0])
	}
	cluster := natstest.Start(t, options)
	ts.Setenv("NATS", cluster.Nodes[0].Address)
	ts.Setenv("COPPICE_NATS_URL", cluster.URL())
	ts.Setenv("COPPICE_PROJECT", "shop")
}
