package git

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"coppice/internal/killpoint"
)

// ErrSigning is returned for a commit that could not be signed.
var ErrSigning = errors.New("sign commit")

// NewCommit describes a commit to make.
type NewCommit struct {
	Tree    string // or anything that names one, such as COMMIT^{tree}
	Parents []string
	Message string
	// Author is "Name <email>", or "" for the user.
	Author string
	Sign   bool
}

// CommitTree makes a commit and moves no ref. Coppice stands in for a user who has no identity.
func (r Repo) CommitTree(ctx context.Context, c NewCommit) (string, error) {
	commit := call{
		args: []string{"commit-tree", "--no-gpg-sign"}, write: "commit-tree", durable: true,
		stdin: asMessage(c.Message),
	}
	if c.Sign {
		commit.args[1] = "--gpg-sign"
	}
	for _, parent := range c.Parents {
		commit.args = append(commit.args, "-p", parent)
	}
	commit.args = append(commit.args, c.Tree)
	if name, email, ok := strings.Cut(c.Author, "<"); ok && strings.TrimSpace(name) != "" {
		commit.env = []string{"GIT_AUTHOR_NAME=" + strings.TrimSpace(name), "GIT_AUTHOR_EMAIL=" + strings.TrimSuffix(email, ">")}
	}
	id, err := chomp(r.do(ctx, commit))
	if said(err, noIdentity) {
		commit.env = slices.Concat(ownIdentity, commit.env)
		id, err = chomp(r.do(ctx, commit))
	}
	if _, failed := errors.AsType[*Error](err); failed && c.Sign {
		// Signing programs fail in too many ways to tell by their words.
		c.Sign = false
		if _, unsignedErr := r.CommitTree(ctx, c); unsignedErr == nil {
			return "", fmt.Errorf("%w: %w", ErrSigning, err)
		}
	}
	return id, err
}

func asMessage(text string) string {
	return strings.TrimRight(strings.ReplaceAll(text, "\x00", ""), "\n") + "\n"
}

// CommitNewTree is CommitTree for a tree that has just been written, on one parent. It mostly
// starts no process, and its times may be a second old.
func (r Repo) CommitNewTree(ctx context.Context, c NewCommit) (string, error) {
	// Unlike commit-tree, hash-object would not notice that git gc has taken the tree.
	loose := IsID(c.Tree) && exists(filepath.Join(r.gitDir, "objects", c.Tree[:2], c.Tree[2:]))
	if r.writers != nil && loose && !c.Sign && len(c.Parents) == 1 && IsID(c.Parents[0]) && utf8.ValidString(c.Message+c.Author) {
		if id, err := r.hashCommit(ctx, c); err == nil {
			return id, nil
		}
	}
	return r.CommitTree(ctx, c)
}

func (r Repo) hashCommit(ctx context.Context, c NewCommit) (id string, err error) {
	who, err := r.identity(ctx)
	if err != nil {
		return "", err
	}
	content := fmt.Appendf(nil, "tree %s\nparent %s\nauthor %s\ncommitter %s\n\n%s",
		c.Tree, c.Parents[0], signatureFor(c.Author, who.author), who.committer, asMessage(c.Message))
	killpoint.Reach("before-commit-tree")
	defer killpoint.Reach("after-commit-tree")
	err = r.writers.commits.use(func(h *helper) (err error) {
		id, err = h.store(content)
		return err
	})
	return id, err
}
