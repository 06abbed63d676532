package scheduler

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // containers often have none

	"coppice/internal/proc"
)

// zones keeps thousands of jobs from each reading, and holding, their zone's file.
var zones sync.Map

func loadZone(name string) (*time.Location, error) {
	if known, ok := zones.Load(name); ok {
		return known.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	// These three would follow the machine, and a job's zone must not.
	if err != nil || name == "" || name == "Local" || name == "localtime" {
		return nil, fmt.Errorf("unknown time zone %.80q: want an IANA name such as Europe/Paris or UTC", name)
	}
	zones.Store(name, zone)
	return zone, nil
}

// LocalZone returns the IANA name of the user's zone: TZ in env, or else the system's.
func LocalZone(env []string) (string, error) {
	name := strings.TrimPrefix(proc.Getenv(env, "TZ"), ":")
	if name == "" {
		name = "/etc/localtime"
	}
	if strings.HasPrefix(name, "/") {
		name = zoneOfFile(name)
	}
	if _, err := loadZone(name); err != nil {
		return "", fmt.Errorf("find your time zone: %w; name one with --tz", err)
	}
	return name, nil
}

func zoneOfFile(path string) string {
	if target, err := os.Readlink(path); err == nil {
		path = target
	}
	if _, name, found := strings.Cut(path, "zoneinfo/"); found {
		return strings.TrimPrefix(name, "posix/")
	}
	if name, err := os.ReadFile("/etc/timezone"); err == nil {
		return strings.TrimSpace(string(name))
	}
	if name, _ := time.Now().Zone(); name == "UTC" {
		return name
	}
	return path
}
