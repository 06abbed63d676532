package repository

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"testing"

	"coppice/worktree"
)

func TestLFSContentArrivesWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	from, _, sender, receiver := twoClones(t)
	const content, rest = "\na film\n", "what follows"
	id, base := fmt.Sprintf("%x", sha256.Sum256([]byte(content))), from.Git("rev-parse", "HEAD")
	from.Write(".git/lfs/objects/"+id[:2]+"/"+id[2:4]+"/"+id, content)
	pointer := fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", id, len(content))
	change := worktree.Change{Commit: from.Commit("Film", map[string]string{"film": pointer}), Base: base}
	var sent bytes.Buffer
	if err := sender.WriteLFS(t.Context(), &sent, change.Commit, []string{base}); err != nil {
		t.Fatal(err)
	}
	bundle := bundleOf(t, sender, change.Commit, base)

	for name, broken := range map[string][]byte{
		"altered":   bytes.Replace(sent.Bytes(), []byte("film"), []byte("firm"), 1),
		"cut short": sent.Bytes()[:sent.Len()-1],
		"misnamed":  bytes.Replace(sent.Bytes(), []byte(id), []byte("../../config"), 1),
	} {
		if _, err := receiver.ReadLFS(bytes.NewReader(broken)); err == nil {
			t.Errorf("content that was %s was taken", name)
		}
	}
	if receiver.ReadChange(t.Context(), bytes.NewReader(bundle), change) == nil {
		t.Error("a pointer was taken without its content")
	}

	sent.WriteString(rest)
	after, err := receiver.ReadLFS(&sent)
	if left, _ := io.ReadAll(after); err != nil || string(left) != rest {
		t.Errorf("%q is left, %v", left, err)
	}
	if err := receiver.CheckLFS(t.Context(), change); err != nil {
		t.Error(err)
	}
}
