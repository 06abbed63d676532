package files

import (
	"os"

	"golang.org/x/sys/unix"
)

// openResolved opens a path that has no links, and fails if a command has put one into it since.
func openResolved(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW_ANY, 0)
}
