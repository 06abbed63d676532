package daemon

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// ownSSHSettings covers the files that the system's ssh_config includes with copies,
// kept in dir. In a user namespace root's files seem to be nobody's, and ssh refuses those.
func ownSSHSettings(dir string) (err error) {
	files, _ := filepath.Glob("/etc/ssh/ssh_config.d/*.conf") // the pattern is valid
	for i, file := range append(files, "/etc/crypto-policies/back-ends/openssh.config") {
		if content, readErr := os.ReadFile(file); readErr == nil {
			copied := filepath.Join(dir, "ssh-"+strconv.Itoa(i))
			err = errors.Join(err, os.WriteFile(copied, content, 0o600), unix.Mount(copied, file, "", unix.MS_BIND, ""))
		}
	}
	return err
}
