package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
)

// Merged is the result of a merge. With conflicts, Tree holds their markers.
type Merged struct {
	Tree      string
	Conflicts []string
	// contentMerged lists the paths on which attributes could have had a say.
	contentMerged []string
}

// Merge applies to ours, a commit or a tree, what changed between base and its
// descendant theirs. It touches no ref and no file. The attributes in ours choose the merge drivers.
func (r Repo) Merge(ctx context.Context, base, ours, theirs string) (Merged, error) {
	if ours == base {
		tree, err := r.TreeOf(ctx, theirs)
		return Merged{Tree: tree}, err
	}
	// git 2.38 cannot be told the merge base, so ours gets a history that allows no other.
	wrapped, err := chomp(r.do(ctx, call{
		args: []string{"commit-tree", "--no-gpg-sign", "-m", "throwaway", "-p", base, ours + "^{tree}"},
		env:  ownIdentity, write: "wrap-tree",
	}))
	if err != nil {
		return Merged{}, err
	}
	return r.MergeRelated(ctx, wrapped, theirs)
}

// MergeRelated merges two commits against what their histories share. It touches no ref and no file.
func (r Repo) MergeRelated(ctx context.Context, ours, theirs string) (Merged, error) {
	merged, err := r.mergeTree(ctx, ours, theirs)
	if err != nil || r.workTree != "" || len(merged.contentMerged) == 0 {
		return merged, err
	}
	return r.mergeWithAttributes(ctx, ours, theirs, merged)
}

// mergeWithAttributes repeats a merge in a folder that holds the .gitattributes
// files that bear on it, since merge-tree reads them only from a work tree.
func (r Repo) mergeWithAttributes(ctx context.Context, ours, theirs string, plain Merged) (Merged, error) {
	dir, err := os.MkdirTemp("", "coppice-merge-")
	if err != nil {
		return Merged{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	for _, file := range attributeFiles(plain.contentMerged) {
		content, err := r.ReadFile(ctx, ours, file)
		if errors.Is(err, ErrNotFound) {
			continue
		} else if err != nil {
			return Merged{}, err
		}
		file = filepath.Join(dir, file)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, content, 0o600)); err != nil {
			return Merged{}, err
		}
		r.workTree = dir
	}
	if r.workTree == "" {
		return plain, nil
	}
	return r.mergeTree(ctx, ours, theirs)
}

func attributeFiles(paths []string) []string {
	files := []string{".gitattributes"}
	for _, p := range paths {
		for dir := path.Dir(p); dir != "." && filepath.IsLocal(dir); dir = path.Dir(dir) {
			files = append(files, dir+"/.gitattributes")
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

func (r Repo) mergeTree(ctx context.Context, ours, theirs string) (Merged, error) {
	out, err := r.do(ctx, call{
		args:  []string{"merge-tree", "--write-tree", "-z", "--name-only", "--messages", ours, theirs},
		write: "merge-tree", durable: true,
	})
	fields := splitZ(out)
	if len(fields) == 0 || err != nil && !exited(err, 1) {
		return Merged{}, fmt.Errorf("merge %s: %w", theirs, err)
	}
	merged := parseMerge(fields)
	if err == nil {
		merged.Conflicts = nil
	} else if len(merged.Conflicts) == 0 {
		merged.Conflicts = []string{"."}
	}
	return merged, nil
}

// parseMerge reads the tree, the conflicted paths, an empty field, and then
// messages: a count, that many paths, a kind and a text.
func parseMerge(fields []string) Merged {
	merged := Merged{Tree: fields[0]}
	end := slices.Index(fields, "")
	if end < 0 {
		end = len(fields)
	}
	merged.Conflicts = slices.Clone(fields[1:end])
	var mentioned []string
	for rest := fields[min(end+1, len(fields)):]; len(rest) > 0; {
		count, err := strconv.Atoi(rest[0])
		if err != nil || len(rest) < count+3 {
			break
		}
		if paths := rest[1 : 1+count]; rest[1+count] == "Auto-merging" {
			merged.contentMerged = append(merged.contentMerged, paths...)
		} else {
			mentioned = append(mentioned, paths...)
		}
		rest = rest[count+3:]
	}
	if len(merged.Conflicts) == 0 {
		merged.Conflicts = mentioned // some conflicts over renamed folders belong to no file
	}
	return merged
}
