package git

import (
	"context"
	"fmt"
	"strings"

	"coppice/internal/proc"
)

// RemoteURL returns a remote's URL as the user wrote it, before any rewriting, or ErrNotFound.
func (r Repo) RemoteURL(ctx context.Context, remote string) (string, error) {
	url, err := r.Config(ctx, "remote."+remote+".url")
	if err == nil && url == "" {
		err = fmt.Errorf("remote %q: %w", remote, ErrNotFound)
	}
	return url, err
}

// RemoteBranches asks a remote for its branches whose names start with prefix.
func (r Repo) RemoteBranches(ctx context.Context, remote, prefix string) ([]string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, proc.ErrTimeout)
	defer cancel()
	out, err := r.do(ctx, call{
		args: []string{"ls-remote", "--heads", "--end-of-options", remote, "refs/heads/" + prefix + "*"},
		env:  remoteEnv, config: remoteConfig,
	})
	var branches []string
	for line := range strings.Lines(out) {
		_, branch, _ := strings.Cut(strings.TrimSpace(line), "\trefs/heads/")
		branches = append(branches, branch)
	}
	return branches, err
}
