package proc

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// ErrNotFound is returned for a program that is not on the PATH.
var ErrNotFound = errors.New("not found on the PATH")

// Getenv returns the last value of name in env, or "".
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Without returns a copy of env that lacks the named variables.
func Without(env []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

// LookPath finds a program in the PATH of env. Relative entries are skipped:
// they would let a worktree's files stand in for git.
func LookPath(program string, env []string) (string, error) {
	if strings.Contains(program, "/") {
		return program, nil
	}
	for _, dir := range filepath.SplitList(Getenv(env, "PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s: %w", program, ErrNotFound)
}

// hasMarker reports whether a variable of a NUL-separated environment starts with marker.
func hasMarker(environ []byte, marker string) bool {
	return strings.Contains("\x00"+string(environ), "\x00"+marker)
}

// markedKeys lists the variables that hold keys although their names do not say so.
const markedKeys = "COPPICE_KEY_VARIABLES"

// MarkKeys returns env with more variables among its ProviderKeys.
func MarkKeys(env, names []string) []string {
	if len(names) == 0 {
		return env
	}
	all := slices.Concat(strings.Fields(Getenv(env, markedKeys)), names)
	slices.Sort(all)
	return append(Without(env, markedKeys), markedKeys+"="+strings.Join(slices.Compact(all), " "))
}

// ClusterURL is the variable that names a NATS server. With a password in it, it is among the ProviderKeys.
const ClusterURL = "COPPICE_NATS_URL"

// ProviderKeys names the variables of env that hold keys to models and other services.
func ProviderKeys(env []string) (names []string) {
	names = strings.Fields(Getenv(env, markedKeys))
	for _, entry := range env {
		if name, _, _ := strings.Cut(entry, "="); strings.HasSuffix(name, "_API_KEY") || strings.HasSuffix(name, "_AUTH_TOKEN") || strings.HasSuffix(name, "_OAUTH_TOKEN") {
			names = append(names, name)
		}
	}
	if strings.Contains(Getenv(env, ClusterURL), "@") {
		names = append(names, ClusterURL)
	}
	return names
}
