package git

import (
	"context"
	"io"

	"coppice/internal/proc"
)

// HooksPath returns core.hooksPath with ~ expanded, or "".
func (r Repo) HooksPath(ctx context.Context) (string, error) {
	path, err := chomp(r.do(ctx, call{args: []string{"config", "--type=path", "--get", "core.hooksPath"}, hooks: true}))
	if exited(err, 1) {
		return "", nil
	}
	return path, err
}

// RunHook runs a hook of hooksDir as git commit would, with none of the settings
// that our own calls have. A hook that refuses gives a *proc.ExitError.
func (c Checkout) RunHook(ctx context.Context, hooksDir string, output io.Writer, name string, args ...string) error {
	return proc.Run(ctx, c.launcher, proc.Command{
		Args: append([]string{
			"git", "--git-dir=" + c.gitDir, "-c", "core.hooksPath=" + hooksDir, "hook", "run", "--ignore-missing", name, "--",
		}, args...),
		Env: []string{"GIT_INDEX_FILE=" + c.index, "GIT_EDITOR=:"},
		Dir: c.workTree, Stdout: output, Stderr: output,
	})
}
