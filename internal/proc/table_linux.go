package proc

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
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

// uptime is the time since boot in hundredths of a second, the unit of a process's start.
func uptime() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // zero passes over no process
	return now.Nano() / 1e7
}

// procFolder is one process for good: another with the same id gets another inode.
type procFolder struct {
	pid   int
	inode uint64
}

// starts remembers when the processes of the last listing started. A map in it is never changed.
var starts atomic.Pointer[map[procFolder]int64]

// listProcesses leaves out those that started before since, most of them without reading anything.
func listProcesses(marker string, since int64) ([]process, error) {
	folders, err := procFolders()
	if err != nil {
		return nil, err
	}
	var table []process
	var known map[procFolder]int64
	if last := starts.Load(); last != nil {
		known = *last
	}
	seen := make(map[procFolder]int64, len(folders))
	for _, folder := range folders {
		if start, ok := known[folder]; ok && start < since {
			seen[folder] = start
		} else if p, start, alive := readProcess(folder.pid, marker, since); alive {
			if start >= since {
				table = append(table, p)
			}
			if folder.inode > 1 { // the kernel gives 1 when it is short of memory
				seen[folder] = start
			}
		}
	}
	starts.Store(&seen)
	return table, nil
}

// procFolders reads the records of getdents(2) itself, since package os drops their inodes.
func procFolders() (folders []procFolder, err error) {
	fd, err := unix.Open("/proc", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(fd) }()
	const lengthAt, nameAt = 16, 19
	buffer := make([]byte, 16<<10)
	for {
		n, err := unix.Getdents(fd, buffer)
		if n <= 0 {
			return folders, err
		}
		for rest := buffer[:n]; len(rest) > 0; rest = rest[binary.NativeEndian.Uint16(rest[lengthAt:]):] {
			if pid, err := strconv.Atoi(unix.ByteSliceToString(rest[nameAt:])); err == nil {
				folders = append(folders, procFolder{pid, binary.NativeEndian.Uint64(rest)})
			}
		}
	}
}

// Birth tells a process from others that have had its id. It is "" for one that is gone, or a zombie.
func Birth(pid int) string {
	if _, fields, alive := readStat(pid); alive {
		return fields[statStarted]
	}
	return ""
}

// readStat takes a process that cannot be read, and a zombie, for gone.
func readStat(pid int) (name string, fields []string, alive bool) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	_, rest, _ := strings.Cut(string(stat), "(")
	end := strings.LastIndexByte(rest, ')')
	fields = strings.Fields(rest[end+1:])
	return rest[:max(end, 0)], fields, len(fields) > statEnvEnd && fields[statState] != "Z"
}

// describe returns nothing for a process that is gone.
func describe(pid int) (parent int, name string) {
	name, fields, alive := readStat(pid)
	if !alive {
		return 0, ""
	}
	parent, _ = strconv.Atoi(fields[statParent])
	// A script goes by its own name, and is a shell all the same.
	if program, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/exe"); isShell(filepath.Base(program)) {
		return parent, "sh"
	}
	return parent, name
}

func readProcess(pid int, marker string, since int64) (p process, start int64, alive bool) {
	// A process in the middle of exec shows no environment for a moment.
	for range 50 {
		_, fields, alive := readStat(pid)
		if !alive {
			return p, 0, false
		}
		p.pid = pid
		p.parent, _ = strconv.Atoi(fields[statParent])
		p.session, _ = strconv.Atoi(fields[statSession])
		start, _ = strconv.ParseInt(fields[statStarted], 10, 64)
		if fields[statMemory] == "0" || start < since { // a kernel thread, nearly gone, or of no interest
			break
		}
		environ, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
		p.marked = hasMarker(environ, marker)
		cleared := fields[statEnvEnd] != "0" && fields[statEnvStart] == fields[statEnvEnd]
		if err != nil || len(environ) > 0 || cleared {
			break
		}
		time.Sleep(time.Millisecond)
	}
	return p, start, true
}
