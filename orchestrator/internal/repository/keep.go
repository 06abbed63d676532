package repository

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"coppice/internal/git"
)

// Keep points the branch coppice/<run>/<task> at commit and returns its name. It
// may replace previous, the commit it last put there. Where that would drop a
// user's commits or move a branch that is checked out, or where another branch is
// in the way, it picks another name. Doing it again changes nothing.
func (r *Repo) Keep(ctx context.Context, run, taskID, commit, previous string) (branch string, err error) {
	for range 3 { // somebody may change a branch between the look and the write
		if branch, err = r.keep(ctx, run, flatten(taskID), commit, previous); !errors.Is(err, git.ErrMoved) {
			break
		}
	}
	if err != nil {
		return "", fmt.Errorf("keep work on a branch: %w", err)
	}
	return branch, nil
}

func (r *Repo) keep(ctx context.Context, run, task, commit, previous string) (string, error) {
	// The patterns select the branches that are, or could be in the way of, the candidates.
	refs, err := r.git.Refs(ctx, git.BranchPrefix+"[cC]oppic[e]", git.BranchPrefix+"coppice/"+run, git.BranchPrefix+"coppice-"+run+"-*", git.BranchPrefix+"coppice-"+run+"-*/**")
	if err != nil {
		return "", err
	}
	stem := "coppice/" + run + "/" + task
	if slices.ContainsFunc(refs, func(ref git.Ref) bool { return isBelow(git.BranchPrefix+"coppice/"+run+"/", ref.Name) }) {
		stem = "coppice-" + run + "-" + task
	}
	for n := 1; ; n++ {
		branch := stem
		if n > 1 {
			branch += "." + strconv.Itoa(n)
		}
		name := git.BranchPrefix + branch
		i := slices.IndexFunc(refs, func(ref git.Ref) bool { return strings.EqualFold(ref.Name, name) || isBelow(ref.Name, name) })
		switch {
		case i < 0:
			return branch, r.git.SwapRef(ctx, name, commit, "")
		case refs[i].Name != name:
		case refs[i].Commit == commit:
			return branch, nil
		case refs[i].Commit == previous:
			if busy, err := r.git.InUse(ctx, name); err != nil {
				return "", err
			} else if !busy {
				return branch, r.git.SwapRef(ctx, name, commit, previous)
			}
		}
	}
}

// isBelow reports whether ref needs a folder where parent is a file, on any file system.
func isBelow(ref, parent string) bool {
	return strings.HasPrefix(strings.ToLower(ref), strings.ToLower(parent)+"/")
}

var unsafeInBranch = regexp.MustCompile(`[^a-z0-9_-]+`)

// flatten makes one component of a branch name. Ids that differ, if only in case, give names that differ.
func flatten(id string) string {
	flat := unsafeInBranch.ReplaceAllString(strings.ToLower(id), "-")
	if flat == id && id != "" && len(id) <= 80 {
		return id
	}
	return strings.TrimLeft(strings.Trim(flat[:min(len(flat), 80)], "-")+"-"+shortHash(id), "-")
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:4])
}

// Bundle saves branches in a file that git can fetch from, given the history of
// the commit exclude, which may be "". Without branches it writes nothing.
func (r *Repo) Bundle(ctx context.Context, file string, branches []string, exclude string) error {
	if len(branches) == 0 {
		return nil
	}
	refs := make([]string, len(branches))
	for i, branch := range branches {
		refs[i] = git.BranchPrefix + branch
	}
	file, err := filepath.Abs(file)
	if err == nil {
		err = r.git.Bundle(ctx, file, refs, exclude)
	}
	if err != nil {
		return fmt.Errorf("bundle branches: %w", err)
	}
	return nil
}
