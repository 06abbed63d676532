package cow

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

func cloneFile(source, target string, _ fs.FileMode) error {
	return unix.Clonefile(source, target, unix.CLONE_NOFOLLOW)
}
