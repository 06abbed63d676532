// Package realpath tells where a path leads.
package realpath

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

const maxLinks = 64

// Resolve follows an absolute path as the kernel would, links before "..", though
// it need not exist. It stops in /proc, whose links differ for each process.
func Resolve(path string) string {
	resolved, links := "/", 0
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(resolved, name)
		if next == "/proc" {
			return next
		}
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			resolved = next
			continue
		}
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		rest, links = target+"/"+rest, links+1
	}
	return resolved
}

// Fold returns the form in which names are compared: macOS ignores their case.
func Fold(path string) string {
	if runtime.GOOS == "darwin" {
		return strings.ToLower(path)
	}
	return path
}

// Below returns path relative to dir, if it is dir or lies in it. Both are clean and absolute.
func Below(dir, path string) (relative string, ok bool) {
	prefix := strings.TrimSuffix(dir, "/")
	if dir == "" || len(path) < len(prefix) || Fold(path[:len(prefix)]) != Fold(prefix) {
		return "", false
	}
	if relative, ok = strings.CutPrefix(path[len(prefix):], "/"); !ok && relative != "" {
		return "", false
	}
	return relative, true
}

// Within reports whether path is one of the folders or lies in one.
func Within(path string, folders ...string) bool {
	for _, dir := range folders {
		if _, ok := Below(dir, path); ok {
			return true
		}
	}
	return false
}

// All resolves the paths that are not empty.
func All(paths ...string) []string {
	var resolved []string
	for _, path := range paths {
		if path != "" {
			resolved = append(resolved, Resolve(path))
		}
	}
	return resolved
}
