package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"time"
)

// Fields of /proc/PID/stat, counted from the one after the name; see proc(5).
const (
	statState    = 0
	statParent   = 1
	statSession  = 3
	statStarted  = 19
	statMemory   = 20
	statEnvStart = 47
	statEnvEnd   = 48
)

func listProcesses(marker string) ([]process, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var table []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if p, alive := readProcess(pid, marker); alive {
			table = append(table, p)
		}
	}
	return table, nil
}

// Birth tells a process from others that have had its id. It is "" for one that is gone, or a zombie.
func Birth(pid int) string {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat") // unreadable means gone
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= statStarted || fields[statState] == "Z" {
		return ""
	}
	return fields[statStarted]
}

func readProcess(pid int, marker string) (p process, alive bool) {
	dir := "/proc/" + strconv.Itoa(pid)
	// A process in the middle of exec shows no environment for a moment.
	for range 50 {
		stat, err := os.ReadFile(dir + "/stat")
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if err != nil || len(fields) <= statEnvEnd || fields[statState] == "Z" {
			return p, false
		}
		p.pid = pid
		p.parent, _ = strconv.Atoi(fields[statParent])
		p.session, _ = strconv.Atoi(fields[statSession])
		if fields[statMemory] == "0" { // a kernel thread, or nearly gone
			break
		}
		environ, err := os.ReadFile(dir + "/environ")
		p.marked = hasMarker(environ, marker)
		cleared := fields[statEnvEnd] != "0" && fields[statEnvStart] == fields[statEnvEnd]
		if err != nil || len(environ) > 0 || cleared {
			break
		}
		time.Sleep(time.Millisecond)
	}
	return p, true
}
