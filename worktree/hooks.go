package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"coppice/internal/disk"
	"coppice/internal/proc"
)

var commitHooks = []string{"pre-commit", "prepare-commit-msg", "commit-msg"}

// hooksPathCache spares a process for each task. It lasts until one of git's
// usual configuration files changes, and briefly, for the sake of included ones.
type hooksPathCache struct {
	mu      sync.Mutex
	key     []string
	path    string
	expires time.Time
}

func (c *hooksPathCache) get(ctx context.Context, repo *Repo, env []string) (path string, err error) {
	home := proc.Getenv(env, "HOME")
	key := slices.DeleteFunc(slices.Clone(env), func(v string) bool { return !strings.HasPrefix(v, "GIT_CONFIG") })
	for _, file := range []string{
		filepath.Join(repo.commonDir(), "config"), filepath.Join(repo.commonDir(), "config.worktree"),
		cmp.Or(proc.Getenv(env, "GIT_CONFIG_GLOBAL"), filepath.Join(home, ".gitconfig")),
		filepath.Join(cmp.Or(proc.Getenv(env, "XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git/config"),
	} {
		content, _ := os.ReadFile(file) // most do not exist
		key = append(key, file, string(content))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Equal(key, c.key) || time.Now().After(c.expires) {
		if path, err = repo.git().HooksPath(ctx); err != nil {
			return "", err
		}
		c.key, c.path, c.expires = key, path, time.Now().Add(2*time.Second)
	}
	return c.path, nil
}

// hooksDir returns the folder of the user's commit hooks, or "" if there are none.
// A relative core.hooksPath is looked for in the slot and then, since tools such
// as husky generate that folder, in the user's checkout.
func (s *Slot) hooksDir(ctx context.Context) (string, error) {
	configured, err := s.pool.hooks.get(ctx, s.repo, s.lease.Env)
	if err != nil {
		return "", err
	}
	dirs := []string{cmp.Or(configured, filepath.Join(s.repo.commonDir(), "hooks"))}
	if !filepath.IsAbs(dirs[0]) {
		_, root := s.repo.mainCheckout()
		dirs = []string{filepath.Join(s.Dir(), configured), filepath.Join(cmp.Or(root, s.repo.commonDir()), configured)}
	}
	for _, dir := range dirs {
		if slices.ContainsFunc(commitHooks, func(hook string) bool { return unix.Access(filepath.Join(dir, hook), unix.X_OK) == nil }) {
			return dir, nil
		}
	}
	return "", nil
}

// runHooks shows the hooks what git commit would: HEAD at the base and the whole
// change staged. What they stage and what they do to the message goes into w.
func (s *Slot) runHooks(ctx context.Context, w *work) (err error) {
	dir, err := s.hooksDir(ctx)
	if err != nil || dir == "" {
		return err
	}
	if !s.site.admin.Serves(s.Dir()) {
		return &Rejection{Hook: true, Output: "the commit hooks cannot run, because the worktree's git directory was removed"}
	}
	if err := s.site.admin.Link(); err != nil {
		return err
	}
	if w.files.index == "" {
		if w.files, err = s.stage(ctx); err != nil {
			return err
		}
	}
	if len(w.history.leftBehind) > 0 {
		if err := s.checkout(w.files.index).ForceFiles(ctx, w.tree); err != nil {
			return err
		}
		s.site.state.Setup.Outdated = true
	}
	g := s.checkout(w.files.index)
	if err := g.LoadIndex(ctx, w.tree); err != nil {
		return err
	}
	restoreHead := s.saveHead()
	defer func() { err = errors.Join(err, s.stopProcesses(), restoreHead()) }()
	if err := errors.Join(disk.Remove(s.site.admin.Path("HEAD.lock")), g.SetHead(ctx, w.history.base)); err != nil {
		return err
	}
	if w.message, err = s.callHooks(ctx, dir, w.files.index, w.message); err != nil {
		return err
	}
	return s.takeStaged(ctx, w)
}

// callHooks gives confined hooks a git directory of their own, in which the model has set nothing.
func (s *Slot) callHooks(ctx context.Context, dir, index, message string) (string, error) {
	if !s.exposed.Load() {
		return s.callHooksIn(ctx, s, string(s.site.admin), index, dir, message)
	}
	const folder = "hooks"
	private, policy := s.privateGit(folder, index), s.policy()
	if !strings.HasPrefix(dir, s.Dir()+"/") {
		policy.Readable = append(policy.Readable, dir)
	}
	if err := errors.Join(disk.Remove(s.site.record(folder)), private.Push(ctx)); err != nil {
		return "", err
	}
	hooks := s.confine(private, policy)
	message, err := s.callHooksIn(ctx, hooks, private.GitDir(), filepath.Join(private.GitDir(), "index"), dir, message)
	hooks.box.Stop()
	if err != nil {
		return "", err
	}
	return message, private.Pull(ctx)
}

func (s *Slot) callHooksIn(ctx context.Context, l proc.Launcher, gitDir, index, dir, message string) (string, error) {
	const name = "COMMIT_EDITMSG"
	file := filepath.Join(gitDir, name)
	if err := disk.WriteIn(gitDir, name, strings.NewReader(message+"\n")); err != nil {
		return "", err
	}
	g := s.repo.git().WithLauncher(l).Checkout(gitDir, s.Dir()).WithIndex(index)
	for i, args := range [][]string{nil, {file, "message"}, {file}} {
		output := proc.NewOutput(8 << 10)
		err := g.RunHook(ctx, dir, output, commitHooks[i], args...)
		if _, refused := errors.AsType[*proc.ExitError](err); refused {
			return "", &Rejection{Hook: true, Output: strings.TrimSpace(fmt.Sprintf("the %s hook refused the change (%v)\n%s", commitHooks[i], err, output))}
		} else if err != nil {
			return "", err
		}
	}
	edited, err := disk.ReadIn(gitDir, name)
	if message = strings.TrimSpace(edited); err == nil && message == "" {
		return "", &Rejection{Hook: true, Output: "the commit hooks left an empty message"}
	}
	return message, err
}

// takeStaged makes w what the hooks left in its index.
func (s *Slot) takeStaged(ctx context.Context, w *work) error {
	tree, err := s.checkout(w.files.index).WriteTree(ctx)
	if err != nil || tree == w.tree {
		return err
	}
	edits, err := s.repo.git().Edits(ctx, s.Base(), tree)
	if err != nil {
		return err
	}
	if w.tree, err = s.withoutOurs(ctx, tree, edits); err != nil {
		return err
	}
	w.edits, err = s.repo.git().Edits(ctx, w.history.base, w.tree)
	return err
}
