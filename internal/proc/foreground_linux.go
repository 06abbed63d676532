package proc

import (
	"os"
	"strconv"
	"strings"
)

// describe returns nothing for a process that is gone.
func describe(pid int) (parent int, name string) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	_, rest, _ := strings.Cut(string(stat), "(")
	end := strings.LastIndexByte(rest, ')')
	fields := strings.Fields(rest[end+1:])
	if end < 0 || len(fields) <= statParent {
		return 0, ""
	}
	parent, _ = strconv.Atoi(fields[statParent])
	// A script goes by its own name, and is a shell all the same.
	if program, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/exe"); isShell(program[strings.LastIndexByte(program, '/')+1:]) {
		return parent, "sh"
	}
	return parent, rest[:end]
}
