// Package git is the typed way to the git command line, which does every write.
// Repo holds what needs no files, and Checkout what does.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"coppice/internal/killpoint"
	"coppice/internal/proc"
)

// Repo runs git on one git directory, which is named and never searched for.
type Repo struct {
	origin   *origin
	launcher proc.Launcher
	env      []string
	gitDir   string
	workTree string
	index    string
	fileMode string // a setting, or "" for the user's
	wary     bool
	sparse   bool
	objects  *objects
	writers  *writers
}

// Checkout is a Repo with files and an index.
type Checkout struct{ Repo }

// WithEnv returns r with another environment, less the variables that redirect git.
func (r Repo) WithEnv(env []string) Repo {
	r.env = CleanEnv(env)
	return r
}

// Env returns the environment of r, cleaned.
func (r Repo) Env() []string { return r.env }

// WithLauncher returns r with its processes started by l.
func (r Repo) WithLauncher(l proc.Launcher) Repo {
	r.launcher = l
	return r
}

// Checkout returns the worktree of r that has its own state in gitDir and its files in dir.
func (r Repo) Checkout(gitDir, dir string) Checkout {
	r.gitDir, r.workTree, r.index = gitDir, dir, ""
	return Checkout{r}
}

// WithIndex returns c with a private index file.
func (c Checkout) WithIndex(file string) Checkout {
	c.index = file
	return c
}

// redirecting lists what a hook inherits about its own repository, and what
// changes the meaning of our arguments. GIT_CONFIG_COUNT is not here: only users set it.
var redirecting = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE",
	"GIT_CONFIG", "GIT_CONFIG_PARAMETERS", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_NO_REPLACE_OBJECTS",
	"GIT_REPLACE_REF_BASE", "GIT_INTERNAL_SUPER_PREFIX", "GIT_DIFF_OPTS",
	"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
}

// CleanEnv returns env without GIT_DIR and its kin.
func CleanEnv(env []string) []string { return proc.Without(env, redirecting...) }

var (
	plumbingEnv = []string{"LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "GIT_OPTIONAL_LOCKS=0"}
	// plumbingConfig keeps git from starting anything that outlives the call.
	plumbingConfig = []string{"gc.auto=0", "maintenance.auto=false", "core.fsmonitor=false", "submodule.recurse=false"}
	// In a reftable repository all refs share one lock, which a landing holds while it writes files.
	patientConfig = []string{"reftable.lockTimeout=30000"}
	// durableConfig syncs what git by default leaves to the page cache.
	durableConfig = []string{"core.fsync=loose-object,reference", "core.fsyncMethod=batch"}
)

// call is one run of git.
type call struct {
	args   []string
	config []string // KEY=VALUE
	env    []string
	stdin  string
	stdout io.Writer // nil: it is returned
	hooks  bool      // let the user's hooks run
	// write names the kill points around a call that changes the repository.
	write string
	// durable makes new objects and refs survive a power cut.
	durable bool
	// fatal matches warnings that are failures for this call.
	fatal *regexp.Regexp
}

// command builds the process for c, without its streams.
func (r Repo) command(c call) proc.Command {
	args := []string{"git"}
	if r.gitDir != "" {
		args = append(args, "--git-dir="+r.gitDir)
		if r.workTree != "" {
			args = append(args, "--work-tree="+r.workTree)
		}
	}
	config := slices.Concat(plumbingConfig, patientConfig)
	if !c.hooks {
		config = append(config, "core.hooksPath=/dev/null")
	}
	if c.durable {
		config = append(config, durableConfig...)
	}
	for _, setting := range append(config, c.config...) {
		args = append(args, "-c", setting)
	}
	env := slices.Concat(r.env, plumbingEnv, c.env)
	if r.index != "" {
		env = append(env, "GIT_INDEX_FILE="+r.index)
	}
	return proc.Command{Args: append(args, c.args...), Dir: cmp.Or(r.workTree, r.gitDir), Env: env}
}

// lockPatience is how long a call waits for a lock that another git holds.
const lockPatience = 3 * time.Second

// do runs c, again while a lock is busy, and returns what it printed, also on failure.
func (r Repo) do(ctx context.Context, c call) (out string, err error) {
	if c.write != "" {
		killpoint.Reach("before-" + c.write)
		defer killpoint.Reach("after-" + c.write)
	}
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = 10 * time.Millisecond
	for deadline := time.Now().Add(lockPatience); ; {
		out, err = r.once(ctx, c)
		if failure, ok := errors.AsType[*Error](err); !ok || failure.Lock == "" || time.Now().After(deadline) {
			return out, err
		}
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case <-time.After(pauses.NextBackOff()):
		}
	}
}

func (r Repo) once(ctx context.Context, c call) (string, error) {
	var stdout bytes.Buffer
	stderr := proc.NewOutput(8 << 10)
	cmd := r.command(c)
	cmd.Stdout, cmd.Stderr = &stdout, stderr
	if c.stdout != nil {
		cmd.Stdout = c.stdout
	}
	if c.stdin != "" {
		cmd.Stdin = strings.NewReader(c.stdin)
	}
	err := proc.Run(ctx, r.launcher, cmd)
	if err == nil && c.fatal != nil && c.fatal.MatchString(stderr.String()) {
		err = &proc.ExitError{Code: 1}
	}
	return stdout.String(), classify(c.args[0], err, stderr.String())
}

// run returns all that git printed.
func (r Repo) run(ctx context.Context, args ...string) (string, error) {
	return r.do(ctx, call{args: args})
}

// line returns the one line that git printed.
func (r Repo) line(ctx context.Context, args ...string) (string, error) {
	return chomp(r.run(ctx, args...))
}

func chomp(out string, err error) (string, error) { return strings.TrimSuffix(out, "\n"), err }

// splitZ splits the output of -z.
func splitZ(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}

// joinZ builds the input of -z.
func joinZ(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, "\x00") + "\x00"
}
