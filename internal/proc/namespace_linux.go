package proc

import (
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// namespaceVariable holds the process that made the namespace, so that it means nothing to those who inherit it.
const namespaceVariable = "COPPICE_NAMESPACE_OF"

var inNamespace = os.Getenv(namespaceVariable) == strconv.Itoa(os.Getppid())

// InNamespace reports whether this process was started with Command.Namespace.
// What it mounts is then seen only by itself and by what it starts.
func InNamespace() bool { return inNamespace }

func isolate(cmd *exec.Cmd) error {
	cmd.Env = append(cmd.Env, namespaceVariable+"="+strconv.Itoa(os.Getpid()))
	attr := cmd.SysProcAttr
	attr.Cloneflags, attr.Pdeathsig = unix.CLONE_NEWUSER|unix.CLONE_NEWNS, syscall.SIGKILL
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	// An overlay works on its layers with the powers of whoever mounted it. They reach only the user's own files.
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN}
	return nil
}

// start passes none of a namespace's powers on. They belong to each thread, so the one that starts cmd drops them.
func start(cmd *exec.Cmd) error {
	if inNamespace {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
			return err
		}
	}
	return cmd.Start()
}
