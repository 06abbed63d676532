package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"coppice/internal/proc"
)

// ownLoopback says that a sandbox's loopback is not the machine's.
const ownLoopback = true

func remedy(err error) string {
	if errors.Is(err, proc.ErrNotFound) {
		return "install bubblewrap, for instance with `apt install bubblewrap` or `dnf install bubblewrap`"
	}
	return "bubblewrap needs unprivileged user namespaces, which containers and Ubuntu's AppArmor policy often forbid; see docs/sandbox.md"
}

// shield keeps commands from tracing the server or taking its descriptors.
func shield() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }

// confine returns the arguments that run a program under p, and variables for its commands.
func confine(p Policy) (args, env []string, err error) {
	bwrap, err := proc.LookPath("bwrap", p.Env)
	if err != nil {
		return nil, nil, err
	}
	args = []string{
		bwrap, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--cap-drop", "ALL",
		"--die-with-parent", "--new-session", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
	}
	l := newLayout(p)
	// These are where programs keep the sockets that command them.
	l.add(private, "/tmp", "/var/tmp", "/run", "/var/run", proc.Getenv(p.Env, "XDG_RUNTIME_DIR"))
	if p.Network {
		l.add(readable, "/etc/resolv.conf")
	} else {
		args = append(args, "--unshare-net")
	}
	links := l.revealTools(p.Env)
	l.coverSockets()
	mounts, seals := l.mounts()
	return slices.Concat(args, mounts, links, gitMounts(p.Git), seals, []string{"--"}), nil, nil
}

// revealTools brings back what the environment names in folders that have become
// private, such as a home or a toolchain in /tmp. It returns arguments for the names that are symlinks.
func (l layout) revealTools(env []string) (args []string) {
	var paths []string
	for _, variable := range proc.Without(withoutSecrets(env), "TMPDIR", "TMP", "TEMP", "PWD", "OLDPWD") {
		_, value, _ := strings.Cut(variable, "=")
		paths = append(paths, filepath.SplitList(value)...)
	}
	for _, dir := range filepath.SplitList(proc.Getenv(env, "PATH")) {
		if name := filepath.Base(dir); name == "bin" || name == "shims" {
			paths = append(paths, filepath.Dir(dir)) // its libraries are beside it
		}
	}
	slices.Sort(paths)
	var linked []string
	for _, path := range slices.Compact(paths) {
		resolved, ok := realPath(path)
		if _, listed := l[resolved]; !ok || l.at(filepath.Clean(path)) == writable {
			continue
		} else if !listed && l.at(resolved) == private {
			l[resolved] = readable
		}
		below := func(link string) bool { return strings.HasPrefix(path, link+"/") }
		if path = filepath.Clean(path); path != resolved && l.at(path) == private && !slices.ContainsFunc(linked, below) && !l.holds(path) {
			linked, args = append(linked, path), append(args, "--symlink", resolved, path)
		}
	}
	return args
}

// holds reports whether l lists something below dir.
func (l layout) holds(dir string) bool {
	for path := range l {
		if strings.HasPrefix(path, dir+"/") {
			return true
		}
	}
	return false
}

var boundSocket = regexp.MustCompile(`(?m) \d+ (/.*)$`)

// coverSockets hides the sockets that are bound now, since a read-only mount does not stop connect.
func (l layout) coverSockets() {
	table, _ := os.ReadFile("/proc/net/unix") // without it, the private folders still hide most
	for _, found := range boundSocket.FindAllSubmatch(table, -1) {
		if path, ok := realPath(string(found[1])); ok && l.at(path) == readable && !strings.HasPrefix(path, "/dev/") {
			if info, err := os.Lstat(path); err == nil && info.Mode().Type() == os.ModeSocket {
				l[path] = hidden
			}
		}
	}
}

// mounts returns the arguments for l, and those that must follow every other mount.
func (l layout) mounts() (args, seals []string) {
	for _, path := range l.outermostFirst() {
		around := l.at(filepath.Dir(path))
		switch info, err := os.Stat(path); {
		case err != nil || l[path] == around && around != private:
		case l[path] == readable:
			args = append(args, "--ro-bind", path, path)
		case l[path] == writable:
			args = append(args, "--bind", path, path)
		case l[path] == private:
			args = append(args, "--tmpfs", path)
		case info.IsDir():
			args, seals = append(args, "--tmpfs", path), append(seals, "--remount-ro", path)
		default:
			args = append(args, "--dev-bind", os.DevNull, path) // tools take an empty file better than an error
		}
	}
	return args, seals
}

// gitMounts leaves the .git file as it is, so git outside never meets the private directory.
func gitMounts(g Git) []string {
	if g.WorkTree == "" {
		return nil
	}
	dotGit := filepath.Join(g.WorkTree, ".git")
	args := []string{"--ro-bind", dotGit, dotGit, "--bind", g.Private, g.Shared}
	// Submodules that were fetched outside live here. bubblewrap would follow a link in their place.
	modules, standIn := filepath.Join(g.Shared, "modules"), filepath.Join(g.Private, "modules")
	if _, ok := realPath(modules); ok && os.RemoveAll(standIn) == nil {
		args = append(args, "--ro-bind", modules, modules)
	}
	return args
}
