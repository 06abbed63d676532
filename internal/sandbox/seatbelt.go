package sandbox

import (
	"fmt"
	"path/filepath"
	"strings"

	"coppice/internal/proc"
)

// This file is for macOS. It is built everywhere so that it is tested everywhere.

const seatbeltBase = `(version 1)
(deny default)
(allow process-fork process-exec sysctl-read file-read* pseudo-tty ipc-posix-sem ipc-posix-shm)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow signal process-info* (target same-sandbox))
(allow file-write* file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (subpath "/dev/fd"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.logger")
  (global-name "com.apple.system.notification_center") (global-name "com.apple.trustd.agent") (global-name "com.apple.bsd.dirhelper"))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
`

const seatbeltNetwork = `(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.dnssd.service") (global-name "com.apple.SystemConfiguration.configd"))
`

// seatbeltProfile returns p in sandbox-exec's language, in which the last rule that matches holds.
func seatbeltProfile(p Policy) string {
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	if p.Network {
		profile.WriteString(seatbeltNetwork)
	}
	rule := func(format, path string) {
		fmt.Fprintf(&profile, format+"\n", `"`+strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path)+`"`)
	}
	l := newLayout(p)
	for _, path := range l.outermostFirst() {
		switch l[path] {
		case readable:
			rule("(allow file-read-data (subpath %s))", path)
		case writable:
			rule("(allow file-read-data file-write* network-bind network-inbound network-outbound (subpath %s))", path)
			rule("(deny file-write-unlink (literal %s))", path) // or a link could take its place
		default:
			// Metadata stays readable, since paths lead through hidden folders to the worktree.
			rule("(deny file-read-data file-write* network-outbound (subpath %s))", path)
		}
	}
	if p.Git.WorkTree != "" {
		rule("(deny file-write* (subpath %s))", filepath.Join(p.Git.WorkTree, ".git"))
	}
	return profile.String()
}

// gitShim returns a script that stands in for git where nothing can be mounted.
// It names the private git directory only if git would find the worktree's.
func gitShim(git string, g Git) string {
	return fmt.Sprintf(`#!/bin/sh
while [ "$1" = -C ]; do cd -- "$2" || exit 128; shift 2; done
top=$(pwd -P)
while [ -n "$top" ] && [ ! -e "$top/.git" ]; do top=${top%%/*}; done
case $1 in init | clone) top= ;; esac
[ "$top" = %[1]s ] && [ -z "$GIT_DIR" ] && exec %[2]s --git-dir=%[3]s --work-tree=%[1]s "$@"
exec %[2]s "$@"
`, proc.Quote(g.WorkTree), proc.Quote(git), proc.Quote(g.Private))
}
