package files

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// openResolved opens a path that has no links, and fails if a command has put one into it since.
func openResolved(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	// Without /proc there is no sandbox to get out of.
	if opened, err := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", file.Fd())); err == nil && !strings.EqualFold(opened, path) && opened != path+" (deleted)" {
		_ = file.Close() // it was not even read
		return nil, fmt.Errorf("%s moved while it was being opened", path)
	}
	return file, nil
}
