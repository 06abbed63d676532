package proc

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const zombie = 5 // SZOMB in sys/proc.h

// uptime is not needed here: listProcesses lists them all.
func uptime() int64 { return 0 }

func listProcesses(marker string, _ int64) ([]process, error) {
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

// Birth tells a process from others that have had its id. It is "" for one that is gone, or a zombie.
func Birth(pid int) string {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || int(row.Proc.P_pid) != pid || row.Proc.P_stat == zombie {
		return ""
	}
	return strconv.FormatInt(row.Proc.P_starttime.Nano(), 10)
}

// describe returns nothing for a process that is gone.
func describe(pid int) (parent int, name string) {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0, ""
	}
	return int(row.Eproc.Ppid), unix.ByteSliceToString(row.Proc.P_comm[:])
}
