package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// textOrInput returns text or, for "-", standard input, which a terminal may never end.
// It reads one byte past the limit, so that the client refuses what is too long.
func textOrInput(ctx context.Context, text string, limit int64) (string, error) {
	if text != "-" {
		return text, nil
	}
	var input []byte
	done := make(chan error, 1)
	go func() {
		var err error
		input, err = io.ReadAll(io.LimitReader(os.Stdin, limit+1))
		done <- err
	}()
	select {
	case err := <-done:
		return string(input), err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func typedLines() <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for input := bufio.NewReader(os.Stdin); ; {
			line, err := input.ReadString('\n')
			if lines <- strings.TrimRight(line, "\r\n"); err != nil {
				return
			}
		}
	}()
	return lines
}

func (a *app) confirm(ctx context.Context, question string) bool {
	fmt.Fprint(a.stderr, question, " [y/N] ")
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-typed:
		return word == "y" || word == "yes"
	case <-ctx.Done():
		return false
	}
}

// canAsk reports whether a person is at the keyboard. A job in the background
// would be suspended by reading.
func (a *app) canAsk() bool {
	foreground, err := unix.IoctlGetInt(int(os.Stdin.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == syscall.Getpgrp() && term.IsTerminal(int(a.stderr.Fd()))
}

// inForeground reports whether the terminal's signals reach this process group.
func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer func() { _ = terminal.Close() }() // nothing was read or written
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}
