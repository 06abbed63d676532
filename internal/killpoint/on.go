//go:build killpoints

// Package killpoint kills this process at the named moment that the crash test chose.
package killpoint

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// The plan is a file holding "NAME COUNT". It is removed on the kill, so that
// the next daemon lives. Every point reached is added to the file's ".seen".
var (
	plan    = os.Getenv("COPPICE_KILL_PLAN")
	mu      sync.Mutex
	reached = map[string]int{}
)

// Reach kills this process when the plan names this arrival at the point.
func Reach(name string) {
	if plan == "" {
		return
	}
	mu.Lock()
	defer mu.Unlock()
	reached[name]++
	if seen, err := os.OpenFile(plan+".seen", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		_, _ = fmt.Fprintln(seen, name)
		_ = seen.Close()
	}
	text, _ := os.ReadFile(plan) // no plan, no kill
	if strings.TrimSpace(string(text)) == name+" "+strconv.Itoa(reached[name]) && os.Remove(plan) == nil {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}
