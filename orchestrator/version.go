package orchestrator

import (
	"debug/buildinfo"
	"os"
	"runtime/debug"

	"golang.org/x/mod/semver"

	"coppice/internal/proc"
	"coppice/orchestrator/internal/protocol"
)

// Version returns this program's version, as the Go toolchain recorded it.
func Version() string {
	info, _ := debug.ReadBuildInfo()
	return versionIn(info)
}

func versionIn(info *debug.BuildInfo) string {
	if info == nil || !semver.IsValid(info.Main.Version) {
		return "devel"
	}
	return info.Main.Version
}

// buildOf describes a binary. One that cannot be read is older than any other.
func buildOf(executable string, env []string) protocol.Build {
	path, _ := proc.LookPath(executable, env)
	file, err := os.Stat(path)
	if err != nil {
		return protocol.Build{}
	}
	info, _ := buildinfo.ReadFile(path)
	return protocol.Build{Version: versionIn(info), Time: file.ModTime()}
}

// isNewer orders releases by version, and other builds by when they were made.
func isNewer(a, b protocol.Build) bool {
	order := semver.Compare(a.Version, b.Version)
	dirty := semver.Build(a.Version)+semver.Build(b.Version) != "" // one version then stands for many programs
	if semver.IsValid(a.Version) && semver.IsValid(b.Version) && (order != 0 || !dirty) {
		return order > 0
	}
	return a.Time.After(b.Time)
}
