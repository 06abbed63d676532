package git

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// MergeBase returns the best common ancestor of two commits, or ErrNotFound.
func (r Repo) MergeBase(ctx context.Context, a, b string) (string, error) {
	base, err := r.line(ctx, "merge-base", "--end-of-options", a, b)
	if exited(err, 1) {
		return "", fmt.Errorf("common ancestor: %w", ErrNotFound)
	}
	return base, err
}

// IsAncestor reports whether ancestor is commit or lies in its history.
func (r Repo) IsAncestor(ctx context.Context, ancestor, commit string) (bool, error) {
	_, err := r.run(ctx, "merge-base", "--is-ancestor", "--end-of-options", ancestor, commit)
	if exited(err, 1) {
		return false, nil
	}
	return err == nil, err
}

// Count returns the number of commits in to that from lacks.
func (r Repo) Count(ctx context.Context, from, to string) (int, error) {
	count, err := r.line(ctx, "rev-list", "--count", "--end-of-options", from+".."+to, "--")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(count)
}

// Commit is a commit that was read.
type Commit struct {
	ID      string
	Parents []string
	Author  string // Name <email>
	Message string
}

// Log returns the commits that revisions such as "A" and "^B" select, parents first.
func (r Repo) Log(ctx context.Context, revisions ...string) ([]Commit, error) {
	return r.log(ctx, "--topo-order", revisions)
}

// ReadCommit returns one commit.
func (r Repo) ReadCommit(ctx context.Context, id string) (Commit, error) {
	commits, err := r.log(ctx, "--max-count=1", []string{id})
	if err != nil {
		return Commit{}, err
	}
	if len(commits) == 0 {
		return Commit{}, fmt.Errorf("%s: %w", id, ErrNotFound)
	}
	return commits[0], nil
}

func (r Repo) log(ctx context.Context, option string, revisions []string) ([]Commit, error) {
	out, err := r.do(ctx, call{
		args: []string{"rev-list", option, "--reverse", "--no-commit-header", "--encoding=UTF-8",
			"--format=%x00%H%x00%P%x00%an <%ae>%x00%B", "--stdin", "--"},
		stdin: strings.Join(revisions, "\n") + "\n",
	})
	if err != nil {
		return nil, err
	}
	var commits []Commit
	for f := range slices.Chunk(strings.Split(out, "\x00")[1:], 4) {
		commits = append(commits, Commit{ID: f[0], Parents: strings.Fields(f[1]), Author: f[2], Message: strings.TrimSpace(f[3])})
	}
	return commits, nil
}

// Tips returns those of commits that exist and are in the history of neither another nor base.
func (r Repo) Tips(ctx context.Context, commits []string, base string) ([]string, error) {
	out, err := r.do(ctx, call{
		args:  []string{"rev-list", "--ignore-missing", "--children", "--stdin", "--"},
		stdin: strings.Join(commits, "\n") + "\n^" + base + "\n",
	})
	return slices.DeleteFunc(strings.Split(out, "\n"), func(line string) bool { return !IsID(line) }), err
}

// ChangeTrailer starts the line by which a landed commit names its change.
const ChangeTrailer = "Coppice-Change: "

// Landed returns, by change id, the commits in tip that since lacks. One has several if the user squashed landings.
func (r Repo) Landed(ctx context.Context, since, tip string) (map[string]string, error) {
	log, err := r.Log(ctx, tip, "^"+since)
	commits := map[string]string{}
	for _, commit := range log {
		for line := range strings.Lines(commit.Message) {
			if id, ok := strings.CutPrefix(strings.TrimSpace(line), ChangeTrailer); ok {
				commits[id] = commit.ID
			}
		}
	}
	return commits, err
}

// JoinMessages joins the messages of the commits that are no merges, and returns the author of the first.
func JoinMessages(commits []Commit) (message, author string) {
	var messages []string
	for _, commit := range commits {
		if len(commit.Parents) <= 1 {
			messages, author = append(messages, commit.Message), cmp.Or(author, commit.Author)
		}
	}
	return strings.TrimSpace(strings.Join(messages, "\n\n")), author
}
