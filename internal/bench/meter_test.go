package bench

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

// cost is what some work took, in all the processes that it started and their descendants.
type cost struct {
	wall, cpu time.Duration
	// memory is the peak of their proportional set sizes added up, in which a shared page counts once.
	memory uint64
}

// meter measures work, which must wait for all its processes.
func (r rig) meter(work func()) (c cost) {
	if runtime.GOOS != "linux" {
		r.b.Skip("memory is read from /proc")
	}
	done, peak := make(chan struct{}), make(chan uint64, 1)
	go func() {
		for most := uint64(0); ; {
			select {
			case <-done:
				peak <- most
				return
			case <-time.After(200 * time.Millisecond):
				most = max(most, descendantsMemory())
			}
		}
	}()
	defer func() {
		close(done)
		c.memory = <-peak
	}()
	began, before := time.Now(), childrensCPU()
	work()
	return cost{wall: time.Since(began), cpu: childrensCPU() - before}
}

// served does work beside a new daemon that is a child of this process, so that meter sees it.
func (r rig) served(work func()) {
	log, ended := filepath.Join(r.Dir, "../serve.log"), make(chan struct{})
	r.Write("../serve.log", "")
	go func() {
		defer close(ended)
		_, _, _ = r.Try("sh", "-c", `exec coppice serve >"$0" 2>&1`, log) // the log tells
	}()
	for text := []byte{}; !bytes.Contains(text, []byte("serving")); text, _ = os.ReadFile(log) {
		select {
		case <-ended:
			r.b.Fatal("the daemon ended: ", r.Read("../serve.log"))
		case <-time.After(5 * time.Millisecond):
		}
	}
	work()
	r.Sh("coppice daemon stop")
	<-ended
}

func childrensCPU() time.Duration {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &used) // it fails only for a bad argument
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// descendantsMemory passes over processes that end meanwhile, and those that may still use their parent's
// memory before exec. One of those that has children is a subshell or a sandbox's init, and counts.
func descendantsMemory() (total uint64) {
	const forkedNoExec = 0x40
	children, forked := map[int][]int{}, map[int]bool{}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 6 {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			parent, _ := strconv.Atoi(string(fields[1]))
			flags, _ := strconv.Atoi(string(fields[6]))
			children[parent], forked[pid] = append(children[parent], pid), flags&forkedNoExec != 0
		}
	}
	for queue := children[os.Getpid()]; len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		if forked[queue[0]] && len(children[queue[0]]) == 0 {
			continue
		}
		rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", queue[0]))
		_, line, _ := bytes.Cut(rollup, []byte("\nPss:"))
		var kibibytes uint64
		_, _ = fmt.Sscan(string(line), &kibibytes)
		total += kibibytes << 10
	}
	return total
}

func medianCost(costs []cost) cost {
	var walls, cpus []time.Duration
	var memories []uint64
	for _, c := range costs {
		walls, cpus, memories = append(walls, c.wall), append(cpus, c.cpu), append(memories, c.memory)
	}
	return cost{median(walls), median(cpus), median(memories)}
}

func (c cost) String() string {
	return fmt.Sprintf("%.1f s, %.1f s of CPU, %d MB", c.wall.Seconds(), c.cpu.Seconds(), c.memory/1e6)
}
