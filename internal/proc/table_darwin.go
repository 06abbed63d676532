package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

const zombie = 5 // SZOMB in sys/proc.h

func listProcesses(marker string) ([]process, error) {
	rows, err := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	if err != nil {
		return nil, err
	}
	var table []process
	for _, row := range rows {
		pid := int(row.Proc.P_pid)
		session, err := unix.Getsid(pid)
		if err != nil || row.Proc.P_stat == zombie {
			continue
		}
		argsAndEnv, _ := unix.SysctlRaw("kern.procargs2", pid) // unreadable means unmarked
		table = append(table, process{
			pid: pid, parent: int(row.Eproc.Ppid), session: session,
			marked: hasMarker(argsAndEnv, marker),
		})
	}
	return table, nil
}

// Alive reports whether a process exists and is no zombie.
func Alive(pid int) bool {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && int(row.Proc.P_pid) == pid && row.Proc.P_stat != zombie
}
