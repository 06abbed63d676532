package main

import (
	"context"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"coppice/orchestrator"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"client": main, "coppice": serve})
}

// serve stands for the coppice binary, of which a client needs only the daemon.
func serve() {
	client, err := orchestrator.Open(context.Background(), orchestrator.Options{Dir: os.Args[slices.Index(os.Args, "-C")+1]})
	if err == nil && os.Args[1] == "stop" {
		_, err = client.StopDaemon(context.Background())
	} else if err == nil {
		err = client.Serve(context.Background(), orchestrator.ServeOptions{IdleExit: time.Minute})
	}
	if err != nil {
		panic(err)
	}
}

func TestTheExample(t *testing.T) { testscript.Run(t, testscript.Params{Dir: "testdata"}) }
