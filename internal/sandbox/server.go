package sandbox

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"

	"coppice/internal/proc"
)

// serveArgument makes any binary that links this package the server inside a sandbox.
const serveArgument = "__sandbox"

func init() {
	if len(os.Args) < 2 || os.Args[1] != serveArgument {
		return
	}
	if err := serve(os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "serve the sandbox:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// serve listens at the addresses, hands the listeners out, and starts commands
// until the other end of descriptor 3 is closed.
func serve(addresses []string) error {
	control, err := asConn(os.NewFile(3, "control"))
	if err := errors.Join(err, shield()); err != nil {
		return err
	}
	if err := handOutListeners(control, addresses); err != nil {
		return err
	}
	group := proc.NewGroup("sandbox " + strconv.Itoa(os.Getpid()))
	for {
		files, err := receiveFiles(control)
		if err != nil || len(files) != 4 {
			return group.Kill()
		}
		go runCommand(group, files[0], files[1:])
	}
}

func handOutListeners(control *net.UnixConn, addresses []string) error {
	files := make([]*os.File, len(addresses))
	defer closeAll(files...)
	for i, address := range addresses {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		files[i], err = listener.(*net.TCPListener).File()
		if err := errors.Join(err, listener.Close()); err != nil {
			return err
		}
	}
	return sendFiles(control, files...)
}

func runCommand(group *proc.Group, socket *os.File, streams []*os.File) {
	defer closeAll(streams...)
	conn, err := asConn(socket)
	if err != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	var r request
	replies := gob.NewEncoder(conn)
	if gob.NewDecoder(conn).Decode(&r) != nil || replies.Encode(reply{}) != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		cancel()
	}()
	// Our own environment holds the marker by which the box's owner finds its processes.
	p, err := group.Start(ctx, proc.Command{
		Args: r.Args, Dir: r.Dir, Env: append(os.Environ(), r.Env...),
		Stdin: streams[0], Stdout: streams[1], Stderr: streams[2],
	})
	closeAll(streams...)
	_ = replies.Encode(replyFor(err)) // if nobody listens, ctx ends
	if err == nil {
		_ = replies.Encode(replyFor(p.Wait()))
	}
}

func replyFor(err error) reply {
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		return reply{Code: exit.Code}
	} else if err != nil {
		return reply{Problem: err.Error(), NotFound: errors.Is(err, proc.ErrNotFound)}
	}
	return reply{}
}
