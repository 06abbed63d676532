package git

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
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

var (
	noIdentity  = regexp.MustCompile(`identity unknown|empty ident name|unable to auto-detect email|auto-detection is disabled`)
	ownIdentity = []string{
		"GIT_AUTHOR_NAME=Coppice", "GIT_AUTHOR_EMAIL=coppice@localhost",
		"GIT_COMMITTER_NAME=Coppice", "GIT_COMMITTER_EMAIL=coppice@localhost",
	}
)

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
