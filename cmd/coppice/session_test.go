package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"

	"coppice/internal/proc"
)

// connection is the SDK's client at one end, and `coppice mcp` at the other.
type connection struct {
	*mcp.ClientSession
	server *proc.Process
}

type connectionKey struct {
	ts   *testscript.TestScript
	name string
}

var connections sync.Map

func connectionOf(ts *testscript.TestScript, name string) connection {
	found, ok := connections.Load(connectionKey{ts, name})
	if !ok {
		ts.Fatalf("%s is not connected", name)
	}
	return found.(connection)
}

// connect CLIENT FLAGS... starts `coppice mcp`, and prints its instructions and its tools' names.
func cmdConnect(ts *testscript.TestScript, _ bool, args []string) {
	var env []string
	for _, name := range []string{"PATH", "HOME", "WORK", "GIT_CONFIG_NOSYSTEM", "GORACE", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"} {
		env = append(env, name+"="+ts.Getenv(name))
	}
	serverIn, clientOut, inErr := os.Pipe()
	clientIn, serverOut, outErr := os.Pipe()
	ts.Check(errors.Join(inErr, outErr))
	server, err := proc.Detach(proc.Command{Args: append([]string{"coppice", "mcp"}, args[1:]...), Dir: ts.MkAbs("."), Env: env, Stdin: serverIn, Stdout: serverOut})
	ts.Check(errors.Join(err, serverIn.Close(), serverOut.Close()))
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(context.Background(), &mcp.IOTransport{Reader: clientIn, Writer: clientOut}, nil)
	ts.Check(err)
	connections.Store(connectionKey{ts, args[0]}, connection{session, server})
	ts.Defer(func() {
		_ = session.Close() // it may be closed already
		_ = server.Wait()
	})
	fmt.Fprintln(ts.Stdout(), session.InitializeResult().Instructions)
	for tool, err := range session.Tools(context.Background(), nil) {
		ts.Check(err)
		fmt.Fprintln(ts.Stdout(), tool.Name)
	}
}

// disconnect CLIENT [kill]
func cmdDisconnect(ts *testscript.TestScript, _ bool, args []string) {
	c := connectionOf(ts, args[0])
	if len(args) > 1 {
		ts.Check(syscall.Kill(c.server.PID(), syscall.SIGKILL))
		<-c.server.Done()
		return
	}
	ts.Check(errors.Join(c.Close(), c.server.Wait()))
}

var worktreeLine = regexp.MustCompile(`^Your worktree is (.*)\n`)

// tool CLIENT NAME INPUT prints the result, which is an error if negated. It sets $TREE to a worktree that the result names.
func cmdTool(ts *testscript.TestScript, negated bool, args []string) {
	result, err := connectionOf(ts, args[0]).CallTool(context.Background(), &mcp.CallToolParams{Name: args[1], Arguments: json.RawMessage(args[2])})
	ts.Check(err)
	text := result.Content[0].(*mcp.TextContent).Text
	if strings.Contains(text, "make the same call again") {
		cmdTool(ts, negated, args)
		return
	}
	fmt.Fprintln(ts.Stdout(), text)
	if found := worktreeLine.FindStringSubmatch(text); found != nil {
		ts.Setenv("TREE", found[1])
	}
	if result.IsError != negated {
		ts.Fatalf("isError is %t", result.IsError)
	}
}
