package git

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"coppice/internal/proc"
)

// ErrRefused is returned for a push that the remote or a hook turned down.
var ErrRefused = errors.New("refused")

const (
	fetchTimeout = 10 * time.Minute
	pushTimeout  = 30 * time.Minute // a pre-push hook may run tests
)

var (
	// Processes have no terminal, which leaves ssh only its dialog to prompt with.
	remoteEnv    = []string{"SSH_ASKPASS_REQUIRE=never"}
	remoteConfig = []string{"http.lowSpeedLimit=1", "http.lowSpeedTime=120"}
	noRemoteRef  = regexp.MustCompile(`couldn't find remote ref`)
	pushRefused  = regexp.MustCompile(`failed to push some refs`)
)

// From returns r as the user would run it in dir, where relative URLs and hooks belong.
func (r Repo) From(dir string) Repo {
	if exists(dir + "/.git") {
		r.gitDir, r.workTree = "", dir
	}
	return r
}

// FetchBranch points ref at a remote's branch, or returns ErrNotFound. It writes no other ref.
func (r Repo) FetchBranch(ctx context.Context, remote, branch, ref string) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, proc.ErrTimeout)
	defer cancel()
	for range 3 { // another fetch may move ref under this one
		_, err = r.do(ctx, call{
			args: []string{"fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules",
				"--refmap=", "--end-of-options", remote, "+refs/heads/" + branch + ":" + ref},
			env: remoteEnv, config: remoteConfig, write: "fetch", durable: true,
		})
		if !said(err, refMoved) {
			break
		}
	}
	if said(err, noRemoteRef) {
		return fmt.Errorf("branch %s: %w", branch, ErrNotFound)
	}
	return err
}

// PushBranch moves a remote's branch forward to source, with the user's hooks. It never forces.
func (r Repo) PushBranch(ctx context.Context, remote, source, branch string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, pushTimeout, proc.ErrTimeout)
	defer cancel()
	hookOutput := proc.NewOutput(4 << 10)
	_, err := r.do(ctx, call{
		args: []string{"push", "--quiet", "--no-follow-tags", "--end-of-options", remote, source + ":refs/heads/" + branch},
		env:  remoteEnv, config: remoteConfig, stdout: hookOutput, hooks: true, write: "push",
	})
	if said(err, pushRefused) {
		return fmt.Errorf("%w: %s%w", ErrRefused, hookOutput, err)
	}
	return err
}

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
