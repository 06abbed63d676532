package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/object"
)

// Entry is a file in a tree. The zero Entry is no file.
type Entry struct {
	Mode string
	ID   string
}

// IsSubmodule reports whether the entry points at a commit of another repository.
func (e Entry) IsSubmodule() bool { return e.Mode == "160000" }

// IsRegular reports whether the entry is neither a symlink nor a submodule.
func (e Entry) IsRegular() bool { return strings.HasPrefix(e.Mode, "100") }

// Edit is a path that differs between two trees.
type Edit struct {
	Path     string
	Old, New Entry
}

// TreeOf returns the tree of a commit.
func (r Repo) TreeOf(ctx context.Context, commit string) (tree string, err error) {
	err = r.objects.withTrees(func(trees []*object.Tree) error {
		tree = trees[0].Hash.String()
		return nil
	}, commit)
	if err != nil {
		return r.verify(ctx, commit, "^{tree}")
	}
	return tree, nil
}

// Edits lists, by path, the files that differ between two commits or trees. A rename is two edits.
func (r Repo) Edits(ctx context.Context, from, to string) (edits []Edit, err error) {
	if from == to {
		return nil, nil
	}
	err = r.objects.withTrees(func(trees []*object.Tree) error {
		edits, err = r.objects.diff(nil, "", trees[0], trees[1])
		return err
	}, from, to)
	if err != nil {
		edits, err = r.diffTree(ctx, from, to)
	}
	slices.SortFunc(edits, func(a, b Edit) int { return strings.Compare(a.Path, b.Path) })
	return edits, err
}

func (r Repo) diffTree(ctx context.Context, from, to string) ([]Edit, error) {
	out, err := r.run(ctx, slices.Concat([]string{"diff-tree", "-r"}, rawDiff, []string{"--end-of-options", from, to, "--"})...)
	if err != nil {
		return nil, err
	}
	return parseRawDiff(out), nil
}

var rawDiff = []string{"-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none"}

func parseRawDiff(out string) []Edit {
	entry := func(mode, id string) Entry {
		if mode == "000000" {
			return Entry{}
		}
		return Entry{Mode: mode, ID: id}
	}
	var edits []Edit
	for pair := range slices.Chunk(splitZ(out), 2) {
		f := strings.Fields(pair[0][1:])
		edits = append(edits, Edit{Path: pair[1], Old: entry(f[0], f[2]), New: entry(f[1], f[3])})
	}
	return edits
}

// ChangedPaths lists the paths of Edits.
func (r Repo) ChangedPaths(ctx context.Context, from, to string) ([]string, error) {
	edits, err := r.Edits(ctx, from, to)
	if len(edits) == 0 {
		return nil, err
	}
	return Paths(edits), err
}

// Files returns everything in a commit or a tree, by path.
func (r Repo) Files(ctx context.Context, tree string) (map[string]Entry, error) {
	return r.listTree(ctx, "-r", "--end-of-options", tree)
}

func (r Repo) listTree(ctx context.Context, args ...string) (map[string]Entry, error) {
	out, err := r.do(ctx, call{args: append([]string{"ls-tree", "-z", "--full-tree"}, args...), env: literalPaths})
	if err != nil {
		return nil, err
	}
	files := map[string]Entry{}
	for _, record := range splitZ(out) {
		info, name, _ := strings.Cut(record, "\t")
		if f := strings.Fields(info); f[1] != "tree" {
			files[name] = Entry{Mode: f[0], ID: f[2]}
		}
	}
	return files, nil
}

var literalPaths = []string{"GIT_LITERAL_PATHSPECS=1"}

// ReadFile returns a file of a commit or a tree as git stores it, or ErrNotFound.
func (r Repo) ReadFile(ctx context.Context, tree, file string) (content []byte, err error) {
	if file = path.Clean(file); !filepath.IsLocal(file) {
		return nil, fmt.Errorf("%s: %w", file, ErrNotFound)
	}
	err = r.objects.withTrees(func(trees []*object.Tree) error {
		content, err = r.objects.file(trees[0], strings.Split(file, "/"))
		return err
	}, tree)
	if err != nil && !errors.Is(err, ErrNotFound) {
		content, err = r.catFile(ctx, tree, file)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return content, nil
}

func (r Repo) catFile(ctx context.Context, tree, file string) ([]byte, error) {
	files, err := r.listTree(ctx, "--end-of-options", tree, file)
	if err != nil {
		return nil, err
	}
	entry, ok := files[file]
	if !ok || entry.IsSubmodule() {
		return nil, ErrNotFound
	}
	out, err := r.run(ctx, "cat-file", "blob", entry.ID)
	return []byte(out), err
}

// Patch writes what git apply needs to get from one commit to another.
func (r Repo) Patch(ctx context.Context, from, to string, w io.Writer) error {
	_, err := r.do(ctx, call{stdout: w, args: []string{
		"diff-tree", "-r", "--patch", "--binary", "--find-renames", "--no-ext-diff", "--no-textconv", "--no-color",
		"--ignore-submodules=none", "--end-of-options", from, to, "--",
	}})
	return err
}

// Paths returns the paths of edits.
func Paths(edits []Edit) []string {
	paths := make([]string, len(edits))
	for i, edit := range edits {
		paths[i] = edit.Path
	}
	return paths
}
