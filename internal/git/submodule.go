package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"coppice/internal/disk"
)

// Submodule returns the checkout of another repository, with r's environment.
func (r Repo) Submodule(gitDir, dir string) Checkout {
	r.objects, r.writers = nil, nil
	return r.Checkout(gitDir, dir)
}

// Borrow makes c a new repository that reads the objects of from and has its
// origin, remote branches and tags. It uses no network. sample is any id in from.
func (c Checkout) Borrow(ctx context.Context, from Repo, sample string) error {
	format := "sha1"
	if len(sample) == 64 {
		format = "sha256"
	}
	maker := Repo{launcher: c.launcher, env: c.env, workTree: c.workTree}
	if _, err := maker.do(ctx, call{args: []string{"init", "--quiet", "--template=", "--separate-git-dir=" + c.gitDir, "--object-format=" + format}, write: "init", env: plainRefs}); err != nil {
		return err
	}
	err := c.readObjectsOf(from)
	if from.IsShallow() {
		err = errors.Join(err, os.WriteFile(filepath.Join(c.gitDir, "shallow"), []byte(strings.Join(from.shallowCommits(), "\n")+"\n"), 0o666))
	}
	url, urlErr := from.Config(ctx, "remote.origin.url")
	if err = errors.Join(err, urlErr); err == nil && url != "" {
		_, err = c.run(ctx, "remote", "add", "--", "origin", url)
	}
	if err != nil {
		return err
	}
	return c.CopyRefs(ctx, from, "+refs/remotes/*:refs/remotes/*", "+refs/tags/*:refs/tags/*")
}

// plainRefs keeps refs in files, which is what Mirror can copy.
var plainRefs = []string{"GIT_DEFAULT_REF_FORMAT=files"}

const alternatesFile = "objects/info/alternates"

func (r Repo) readObjectsOf(from Repo) error {
	return os.WriteFile(filepath.Join(r.gitDir, alternatesFile), []byte(filepath.Join(from.gitDir, "objects")+"\n"), 0o666)
}

// Follow mends a repository that Borrow made, if from has moved since.
func (r Repo) Follow(from Repo) error {
	if lender := Admin(r.gitDir).read(alternatesFile); lender == "" || exists(lender) {
		return nil
	}
	return r.readObjectsOf(from)
}

// CopyRefs fetches from another repository on this machine. A refspec's source may be a commit's id.
func (r Repo) CopyRefs(ctx context.Context, from Repo, refspecs ...string) error {
	_, err := r.do(ctx, call{
		args: append([]string{
			"fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--", from.gitDir,
		}, refspecs...),
		config: []string{"protocol.file.allow=always", "protocol.version=2"}, write: "copy-refs", durable: true,
	})
	return err
}

// IsPublished reports whether a remote branch holds commit, as last fetched.
func (r Repo) IsPublished(ctx context.Context, commit string) bool {
	out, err := r.run(ctx, "rev-list", "--max-count=1", commit, "--not", "--remotes", "--")
	return err == nil && out == ""
}

// DeclaredSubmodules lists the paths in the checkout's .gitmodules, if that can be read.
func (c Checkout) DeclaredSubmodules(ctx context.Context) (paths []string) {
	out, _ := c.run(ctx, "config", "-z", "--file", ".gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	for _, record := range splitZ(out) {
		_, path, _ := strings.Cut(record, "\n")
		paths = append(paths, path)
	}
	return paths
}

// CopyOwnIndex starts c's private index as a copy of the checkout's own.
func (c Checkout) CopyOwnIndex() error {
	return disk.CopyIndex(filepath.Join(c.gitDir, "index"), c.index)
}
