// Package gittest makes real git repositories for tests, each with a private home.
package gittest

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"coppice/internal/proc"
)

// Repo is a checkout, and the environment to use with it.
type Repo struct {
	Dir string
	Env []string
	t   testing.TB
}

// New returns a repository whose branch main has one commit with the files.
func New(t testing.TB, files map[string]string, initFlags ...string) *Repo {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := &Repo{Dir: filepath.Join(root, "repo"), t: t, Env: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(root, "home"), "GIT_CONFIG_NOSYSTEM=1",
	}}
	settings := "[user]\n\tname = Test\n\temail = test@example.com\n"
	if _, isTest := t.(*testing.T); isTest { // a benchmark pays what a user would
		settings += "[maintenance]\n\tauto = false\n"
		r.Env = append(r.Env, "GIT_TEST_FSYNC=0")
	}
	if format := os.Getenv("TEST_REF_FORMAT"); format != "" {
		settings += "[init]\n\tdefaultRefFormat = " + format + "\n"
	}
	r.Env = slices.Clip(r.Env)
	r.At(root).Write("home/.gitconfig", settings)
	r.At(root).Git(append([]string{"init", "-q", "--template=", "-b", "main", "repo"}, initFlags...)...)
	r.Write(".git/info/exclude", "")
	if err := os.Mkdir(filepath.Join(r.Dir, ".git/hooks"), 0o755); err != nil {
		t.Fatal(err)
	}
	r.commit("Start", files)
	return r
}

// At returns the same environment in another folder.
func (r *Repo) At(dir string) *Repo { return &Repo{Dir: dir, Env: r.Env, t: r.t} }

// Git runs git, which must succeed, and returns its trimmed output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return r.mustRun(append([]string{"git"}, args...))
}

// Sh runs a script, which must succeed, and returns its trimmed output.
func (r *Repo) Sh(script string) string {
	r.t.Helper()
	return r.mustRun(proc.Shell(script))
}

func (r *Repo) mustRun(args []string) string {
	r.t.Helper()
	stdout, stderr, err := r.Try(args...)
	if err != nil {
		r.t.Fatalf("%q: %v\n%s%s", args, err, stdout, stderr)
	}
	return strings.TrimSpace(stdout)
}

// Try runs a program that may fail.
func (r *Repo) Try(args ...string) (stdout, stderr string, err error) {
	var out, errOut bytes.Buffer
	err = proc.Run(context.Background(), proc.NewGroup("test "+r.Dir),
		proc.Command{Args: args, Dir: r.Dir, Env: r.Env, Stdout: &out, Stderr: &errOut})
	return out.String(), errOut.String(), err
}

// Write saves a file, making its folders. A script is made executable.
func (r *Repo) Write(path, content string) {
	r.t.Helper()
	path = filepath.Join(r.Dir, path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		r.t.Fatal(err)
	}
	if strings.HasPrefix(content, "#!") {
		WriteProgram(r.t, path, content)
	} else if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		r.t.Fatal(err)
	}
}

// Read returns a file's content.
func (r *Repo) Read(path string) string {
	r.t.Helper()
	content, err := os.ReadFile(filepath.Join(r.Dir, path))
	if err != nil {
		r.t.Fatal(err)
	}
	return string(content)
}

// Commit writes the files, commits everything and returns the commit.
func (r *Repo) Commit(message string, files map[string]string) string {
	r.t.Helper()
	r.commit(message, files)
	return r.Git("rev-parse", "HEAD")
}

func (r *Repo) commit(message string, files map[string]string) {
	r.t.Helper()
	for path, content := range files {
		r.Write(path, content)
	}
	r.Git("add", "-A")
	r.Git("commit", "-q", "--allow-empty", "-m", message)
}
