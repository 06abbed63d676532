package proc

import "golang.org/x/sys/unix"

// describe returns nothing for a process that is gone.
func describe(pid int) (parent int, name string) {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0, ""
	}
	return int(row.Eproc.Ppid), unix.ByteSliceToString(row.Proc.P_comm[:])
}
