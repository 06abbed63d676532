package git

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"coppice/internal/proc"

	"github.com/google/renameio/v2"
)

// lfsHeading precedes a piece of content, with its id and size.
const lfsHeading = "lfs %s %d\n"

var (
	pointerInBatch = regexp.MustCompile(`(?m)^[0-9a-f]+ blob \d+\n` + pointerText)
	lfsID          = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// WriteLFS writes the Git LFS content under commonDir for the pointers that commit adds to the history of have.
func (r Repo) WriteLFS(ctx context.Context, commonDir string, w io.Writer, commit string, have []string) error {
	if !exists(filepath.Join(commonDir, "lfs/objects")) {
		return nil
	}
	revisions, err := r.revisions(commit, have)
	if err != nil {
		return err
	}
	small, err := r.do(ctx, call{stdin: revisions, args: []string{
		"rev-list", "--objects", "--no-object-names", "--filter=object:type=blob", "--filter=blob:limit=" + strconv.Itoa(maxPointer),
		"--filter-provided-objects", "--missing=allow-promisor", "--ignore-missing", "--stdin", "--",
	}})
	if err != nil || small == "" {
		return err
	}
	blobs, err := r.do(ctx, call{args: []string{"cat-file", "--batch"}, stdin: strings.TrimSpace(small) + "\n"})
	for _, found := range pointerInBatch.FindAllStringSubmatch(blobs, -1) {
		if err == nil {
			err = writeContent(w, commonDir, found[1])
		}
	}
	return err
}

func writeContent(w io.Writer, commonDir, id string) error {
	file, err := os.Open(lfsPath(commonDir, id))
	if errors.Is(err, fs.ErrNotExist) { // whoever is to land the pointer notices
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // only read
	info, err := file.Stat()
	if err == nil {
		_, err = fmt.Fprintf(w, lfsHeading, id, info.Size())
	}
	if err == nil {
		_, err = io.CopyN(w, file, info.Size())
	}
	return err
}

// ReadLFS stores what WriteLFS wrote under commonDir, and leaves in at what follows that.
func ReadLFS(commonDir string, in *bufio.Reader) error {
	for {
		if start, _ := in.Peek(4); string(start) != lfsHeading[:4] {
			return nil
		}
		var id string
		var size int64
		if _, err := fmt.Fscanf(in, lfsHeading, &id, &size); err != nil || !lfsID.MatchString(id) {
			return errors.New("its Git LFS content has a broken heading")
		}
		if err := cmp.Or(markReceived(commonDir), readContent(io.LimitReader(in, size), lfsPath(commonDir, id), id)); err != nil {
			return fmt.Errorf("store Git LFS content %.10s: %w", id, err)
		}
	}
}

// receivedLFS marks a repository that has had content from another clone.
const receivedLFS = "lfs/coppice-received"

func markReceived(commonDir string) error {
	if err := os.MkdirAll(filepath.Join(commonDir, "lfs"), 0o777); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(commonDir, receivedLFS), nil, 0o666)
}

// pushReceivedLFS uploads the content that source needs, if ReadLFS has ever stored any. Git LFS
// leaves that to a hook, which a clone that never ran its filter does not have.
func (r Repo) pushReceivedLFS(ctx context.Context, commonDir, remote, source string) error {
	if !exists(filepath.Join(commonDir, receivedLFS)) {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, pushTimeout, proc.ErrTimeout)
	defer cancel()
	_, err := r.do(ctx, call{args: []string{"lfs", "push", "--", remote, source}, env: remoteEnv, config: remoteConfig, hooks: true})
	return err
}

func readContent(content io.Reader, path, id string) error {
	if exists(path) {
		_, err := io.Copy(io.Discard, content)
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }() // it has been renamed, or is of no use
	digest := sha256.New()
	if _, err := io.Copy(io.MultiWriter(file, digest), content); err != nil {
		return err
	}
	if fmt.Sprintf("%x", digest.Sum(nil)) != id {
		return errors.New("it does not match its pointer")
	}
	return file.CloseAtomicallyReplace()
}
