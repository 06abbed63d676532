package sandbox

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
)

// For each command the control socket carries four descriptors: a socket of the
// command's own, and its three streams. On that socket go one request and three
// replies: accepted, started and ended. To close it kills the command.

type request struct {
	Args, Env []string
	Dir       string
}

type reply struct {
	Code     int
	Problem  string
	NotFound bool
}

// maxFiles bounds the descriptors of one message.
const maxFiles = 32

// socketPair returns an end to use and an end to hand over.
func socketPair() (*net.UnixConn, *os.File, error) {
	syscall.ForkLock.RLock() // macOS cannot set close-on-exec atomically
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs := os.NewFile(uintptr(fds[1]), "sandbox")
	ours, err := asConn(os.NewFile(uintptr(fds[0]), "sandbox"))
	if err != nil {
		closeAll(theirs)
	}
	return ours, theirs, err
}

// asConn takes over a file that is a unix socket.
func asConn(file *os.File) (*net.UnixConn, error) {
	defer closeAll(file)
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	unix, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, errors.Join(errors.New("not a unix socket"), conn.Close())
	}
	return unix, nil
}

func sendFiles(conn *net.UnixConn, files ...*os.File) error {
	var rights []byte
	if len(files) > 0 {
		fds := make([]int, len(files))
		for i, file := range files {
			fds[i] = int(file.Fd())
		}
		rights = syscall.UnixRights(fds...)
	}
	_, _, err := conn.WriteMsgUnix([]byte{0}, rights, nil)
	return err
}

func receiveFiles(conn *net.UnixConn) (files []*os.File, err error) {
	rights := make([]byte, syscall.CmsgSpace(4*maxFiles))
	n, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil {
		return nil, err
	} else if n == 0 {
		return nil, io.EOF
	}
	messages, err := syscall.ParseSocketControlMessage(rights[:size])
	if err != nil || len(messages) == 0 {
		return nil, err
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	for _, fd := range fds {
		files = append(files, os.NewFile(uintptr(fd), "passed"))
	}
	return files, err
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // pipes and sockets, with nothing to flush
	}
}
