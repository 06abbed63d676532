// Package relay joins a program's standard input and output to a private socket of this
// process. The socket alone says who is calling, so the program cannot claim to be another.
package relay

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"syscall"
)

// Variable holds the socket's path in the environment of a runner.
const Variable = "COPPICE_TOOLS"

const argument = "coppice-relay"

var errGone = errors.New("the process that served the agent's tools has gone")

// init lets any program that imports this package, tests included, be its own relay.
func init() {
	if len(os.Args) != 3 || os.Args[1] != argument {
		return
	}
	parent := os.Getppid()
	if err := Pass(os.Args[2], os.Stdin, os.Stdout); err != nil {
		if errors.Is(err, errGone) && os.Getppid() == parent && parent > 1 {
			_ = syscall.Kill(parent, syscall.SIGTERM) // or it would go on spending, unseen, until the next daemon ends it
		}
		fmt.Fprintln(os.Stderr, "coppice:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Pass copies in to the socket and the socket to out, until either ends.
func Pass(socket string, in io.Reader, out io.Writer) error {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return fmt.Errorf("reach the agent's tools: %w", err)
	}
	go func() {
		_, _ = io.Copy(conn, in) // the other direction reports a broken socket
		_ = conn.Close()
	}()
	if _, err = io.Copy(out, conn); errors.Is(err, net.ErrClosed) {
		return nil
	} else if err != nil && !errors.Is(err, syscall.ECONNRESET) {
		return err
	}
	return errGone
}

// Socket accepts the connections of relays.
type Socket struct {
	net.Listener
	Path string
	// Command starts a relay.
	Command []string
}

// Listen opens a socket beside the daemon's, in the folder that sandboxes hide.
func Listen() (*Socket, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	parent := fmt.Sprintf("/tmp/coppice-%d", os.Getuid())
	_ = os.Mkdir(parent, 0o700) // usually it is there
	if info, err := os.Lstat(parent); err != nil || !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return nil, fmt.Errorf("%s is not a folder of this user's", parent)
	}
	dir, err := os.MkdirTemp(parent, "tools-")
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "socket")
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return &Socket{listener, path, []string{self, argument, path}}, nil
}

// Close removes the socket.
func (s *Socket) Close() error {
	return errors.Join(s.Listener.Close(), os.RemoveAll(filepath.Dir(s.Path)))
}
