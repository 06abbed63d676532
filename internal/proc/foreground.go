package proc

import (
	"os"
	"slices"
	"strings"
)

// Foreground starts a command of the user's on this process's terminal, in its
// process group. It belongs to no Group, and only the caller signals it.
func Foreground(c Command) (*Process, error) {
	cmd, err := prepare(c)
	if err != nil {
		return nil, err
	}
	cmd.SysProcAttr, cmd.Stdin, cmd.Stdout, cmd.Stderr = nil, os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return Watch(cmd.Process.Pid, func() error { return classify(cmd.Wait()) }), nil
}

func isShell(name string) bool {
	return slices.Contains(strings.Fields("sh ash bash dash fish ksh zsh"), name)
}

// Starter returns the program that started a process: its nearest ancestor that
// is not a shell. The id is zero if there is none.
func Starter(pid int) (id int, name string) {
	id, _ = describe(pid)
	for id > 0 {
		parent, name := describe(id)
		if !isShell(name) {
			return id, name
		}
		id = parent
	}
	return 0, ""
}
