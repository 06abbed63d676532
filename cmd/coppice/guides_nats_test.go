package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
	"github.com/rogpeppe/go-internal/testscript"
)

// natsServerMain is the real server, with its own flags.
func natsServerMain() {
	options := orExit(server.ConfigureOptions(flag.NewFlagSet("nats-server", flag.ExitOnError), os.Args[1:], nil, nil, nil))
	s := orExit(server.NewServer(options))
	s.ConfigureLogger()
	s.Start()
	s.WaitForShutdown()
}

// nkMain stands in for `nk -gen user` and `nk -inkey FILE -pubout`.
func nkMain() {
	switch args := os.Args[1:]; {
	case strings.Join(args, " ") == "-gen user":
		fmt.Println(string(orExit(orExit(nkeys.CreateUser()).Seed())))
	case len(args) == 3 && args[0] == "-inkey" && args[2] == "-pubout":
		fmt.Println(orExit(orExit(nkeys.ParseDecoratedNKey(orExit(os.ReadFile(args[1])))).PublicKey()))
	default:
		log.Fatalf("nk has no stand-in for %q", args)
	}
}

func orExit[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// relocate PREFIX moves the guide's ports PREFIX1 to PREFIX3 to free ones, below those that the system hands out.
func (g *guide) relocate(_ *testscript.TestScript, _ bool, args []string) {
	prefix := ""
	for prefix == "" || !isFree(prefix+"1") || !isFree(prefix+"2") || !isFree(prefix+"3") {
		prefix = strconv.Itoa(2000 + rand.IntN(1200))
	}
	for i, b := range g.blocks {
		g.blocks[i].text = strings.ReplaceAll(b.text, "localhost:"+args[0], "localhost:"+prefix)
	}
}

func isFree(port string) bool {
	listener, err := net.Listen("tcp", "localhost:"+port)
	return err == nil && listener.Close() == nil
}
