package git

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"coppice/internal/proc"
	"coppice/internal/sandbox"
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

// RemoteError is a call to a remote that did not succeed. Its text says what to do.
type RemoteError struct {
	Remote, Branch string
	Err            error
}

func (e *RemoteError) Error() string {
	advice := "check the network and your credentials with `git ls-remote " + e.Remote + "`, then try again"
	switch {
	case errors.Is(e.Err, ErrNotFound):
		advice = "push the branch first, or choose another target"
	case errors.Is(e.Err, ErrRefused):
		advice = "if the branch is protected, use `land: pr` or `land: branch`; otherwise mend what is reported above and try again"
	}
	return sandbox.WithoutLogins(fmt.Sprintf("%s on %s: %v\n%s", e.Branch, e.Remote, e.Err, advice))
}

func (e *RemoteError) Unwrap() error { return e.Err }

// AsRemoteError makes err a *RemoteError, unless it is nil or ctx has ended.
func AsRemoteError(ctx context.Context, remote, branch string, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	return &RemoteError{Remote: remote, Branch: branch, Err: err}
}

var remoteName = regexp.MustCompile(`^\w[\w-]*$`)

// IsRemoteName tells the name of a remote from a URL or a path.
func IsRemoteName(remote string) bool { return remoteName.MatchString(remote) }

// TipRef returns the ref that holds a local branch or, with a remote, what was last seen of that one's.
func TipRef(remote, branch string) string {
	switch {
	case remote == "":
		return BranchPrefix + branch
	case IsRemoteName(remote):
		return "refs/remotes/" + remote + "/" + branch
	}
	return "refs/coppice-remotes/" + Digest(remote, branch) // a URL has no tracking branches
}

// Fetch brings a branch's TipRef up to date, or returns a *RemoteError. Without a remote it does nothing.
func (r Repo) Fetch(ctx context.Context, remote, branch string) error {
	if remote == "" {
		return nil
	}
	return AsRemoteError(ctx, remote, branch, r.AsUser().fetchBranch(ctx, remote, branch, TipRef(remote, branch)))
}

// AsUser returns r as the user would run it in their checkout, where relative URLs and hooks belong.
func (r Repo) AsUser() Repo {
	if root := r.origin.Root; root != "" && exists(root+"/.git") {
		r.gitDir, r.workTree = "", root
	}
	return r
}

// fetchBranch points ref at a remote's branch, or returns ErrNotFound. It writes no other ref.
func (r Repo) fetchBranch(ctx context.Context, remote, branch, ref string) (err error) {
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
	if err := r.pushReceivedLFS(ctx, r.origin.CommonDir, remote, source); err != nil {
		return err
	}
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
