package git

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"coppice/internal/proc"
)

const (
	bundleV2 = "# v2 git bundle\n"
	bundleV3 = "# v3 git bundle\n"
	// unpackLimit is git fetch's: fewer objects are stored loose, so that packs do not pile up.
	unpackLimit = 100
)

// WriteBundle writes what commit adds to the history of those in have that exist
// here. If that is nothing, it writes nothing. Unlike `git bundle create`, it needs no ref.
func (r Repo) WriteBundle(ctx context.Context, w io.Writer, commit string, have []string) (wrote bool, err error) {
	revisions, err := r.revisions(commit, have)
	if err != nil {
		return false, err
	}
	listed, err := r.do(ctx, call{args: []string{"rev-list", "--boundary", "--ignore-missing", "--stdin", "--"}, stdin: revisions})
	if err != nil {
		return false, err
	}
	if listed == "" { // also if it is commit that is missing
		_, err := r.Resolve(ctx, commit)
		return false, err
	}
	header := bundleV2
	if len(commit) == 64 {
		header = bundleV3 + "@object-format=sha256\n"
	}
	revisions = commit + "\n"
	for line := range strings.Lines(listed) {
		if boundary, ok := strings.CutPrefix(line, "-"); ok {
			header, revisions = header+line, revisions+"^"+boundary
		}
	}
	if _, err := io.WriteString(w, header+commit+" HEAD\n\n"); err != nil {
		return false, err
	}
	return true, r.stream(ctx, call{args: []string{"pack-objects", "--quiet", "--stdout", "--thin", "--delta-base-offset", "--revs"}}, strings.NewReader(revisions), w)
}

// revisions returns, as input for rev-list, what commit adds to the history of have.
func (r Repo) revisions(commit string, have []string) (string, error) {
	lines := slices.Concat([]string{commit}, have, r.shallowCommits())
	if slices.ContainsFunc(lines, func(id string) bool { return !IsID(id) }) {
		return "", errors.New("a commit must be named by its full id")
	}
	return strings.Join(lines, "\n^") + "\n", nil
}

// ReadBundle stores the objects of a bundle of commit, and makes sure that the commit is then
// complete. It writes no ref. With strict, it refuses what `git fsck` would, such as a path named .git.
func (r Repo) ReadBundle(ctx context.Context, bundle io.Reader, commit string, strict bool) error {
	in := bufio.NewReader(bundle)
	needs, err := readBundleHeader(in, commit)
	if err != nil {
		return err
	}
	start, err := in.Peek(12)
	if err != nil {
		return fmt.Errorf("the bundle is cut short: %w", err)
	}
	store := call{args: []string{"unpack-objects", "-q"}, durable: true}
	if binary.BigEndian.Uint32(start[8:]) >= unpackLimit {
		store.args = []string{"index-pack", "--stdin", "--fix-thin"}
	}
	if strict {
		store.args = append(store.args, "--strict")
	}
	if err = r.stream(ctx, store, in, io.Discard); err == nil {
		_, err = r.do(ctx, call{
			args:  []string{"rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin", "--"},
			stdin: commit + "^{commit}\n" + strings.Join(needs, ""),
		})
	}
	return err
}

// readBundleHeader returns the commits that a bundle builds on, as lines that exclude them.
func readBundleHeader(in *bufio.Reader, commit string) (needs []string, err error) {
	if first, _ := in.ReadSlice('\n'); string(first) != bundleV2 && string(first) != bundleV3 {
		return nil, errors.New("it is not a git bundle")
	}
	for offered := false; ; {
		line, err := in.ReadSlice('\n')
		if err != nil {
			return nil, fmt.Errorf("the bundle is cut short: %w", err)
		}
		id, _, _ := strings.Cut(strings.TrimSuffix(string(line), "\n"), " ")
		switch needed, isNeed := strings.CutPrefix(id, "-"); {
		case id == "" && offered:
			return needs, nil
		case id == "":
			return nil, fmt.Errorf("the bundle does not hold %.64q", commit)
		case isNeed && IsID(needed):
			needs = append(needs, "^"+needed+"\n")
		case id == commit && IsID(id):
			offered = true
		}
	}
}

// stream runs c once, since its input cannot be read again.
func (r Repo) stream(ctx context.Context, c call, in io.Reader, out io.Writer) error {
	stderr := proc.NewOutput(8 << 10)
	cmd := r.command(c)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, stderr
	err := proc.Run(ctx, r.launcher, cmd)
	return classify(c.args[0], err, stderr.String())
}

// Newest returns up to n of the latest commits of branches, remotes' branches and the refs that glob matches.
func (r Repo) Newest(ctx context.Context, n int, glob string) ([]string, error) {
	out, err := r.run(ctx, "rev-list", "--max-count="+strconv.Itoa(n), "--branches", "--remotes", "--glob="+glob, "--")
	return strings.Fields(out), err
}
