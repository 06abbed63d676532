package cow

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

func cloneFile(source, target string, mode fs.FileMode) error {
	from, err := unix.Open(source, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(from) }()
	to, err := unix.Open(target, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, uint32(mode))
	if err != nil {
		return err
	}
	return errors.Join(unix.IoctlFileClone(to, from), unix.Close(to))
}
