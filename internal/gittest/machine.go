package gittest

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"coppice/internal/proc"
)

// RaceDetector says that the tests were built with -race, which slows them and finds nothing in work that has one goroutine.
var RaceDetector bool

// Folder returns dir, which need not be a repository, for writing and reading files.
func Folder(t testing.TB, dir string) *Repo { return &Repo{Dir: dir, t: t} }

// Needs skips a test for which the machine lacks something, or fails it in CI.
func Needs(t testing.TB, lack error) {
	t.Helper()
	if lack != nil && os.Getenv("CI") != "" {
		t.Fatal(lack)
	} else if lack != nil {
		t.Skip(lack)
	}
}

// Tools returns a folder to be the PATH, with only the named programs.
func Tools(t testing.TB, programs ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, program := range programs {
		path, err := proc.LookPath(program, os.Environ())
		Needs(t, err)
		if err := os.Symlink(path, filepath.Join(dir, program)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// WriteProgram writes a file that can be run at once. No process starts meanwhile:
// it would hold the file open for a moment, and Linux runs no file that is open for writing.
func WriteProgram(t testing.TB, path, content string) {
	t.Helper()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
}

// AsAnotherUser runs the tests that match pattern again without root's powers, if this process has them.
func AsAnotherUser(t *testing.T, pattern string) {
	t.Helper()
	if os.Getuid() != 0 {
		t.Skip("the tests do not run as root")
	}
	setpriv := filepath.Join(Tools(t, "setpriv"), "setpriv")
	self, selfErr := os.Executable()
	binary, readErr := os.ReadFile(self)
	dir, err := os.MkdirTemp("/tmp", "coppice-test-")
	if err := errors.Join(selfErr, readErr, err); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if err := os.Chmod(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	WriteProgram(t, dir+"/test", string(binary))
	output := proc.NewOutput(1 << 16)
	if err := proc.Run(t.Context(), proc.NewGroup(dir), proc.Command{
		Args: []string{setpriv, "--reuid=65534", "--regid=65534", "--clear-groups", dir + "/test", "-test.run=" + pattern},
		Dir:  dir, Env: []string{"PATH=" + os.Getenv("PATH"), "CI=" + os.Getenv("CI")}, Stdout: output, Stderr: output,
	}); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
