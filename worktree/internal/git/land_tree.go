package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// TreeWith returns the tree of a commit or a tree with the edits' new sides put in.
func (r Repo) TreeWith(ctx context.Context, tree string, edits []Edit) (result string, err error) {
	if len(edits) == 0 {
		return r.TreeOf(ctx, tree)
	}
	if result, err := r.editTree(tree, edits); err == nil {
		return result, nil
	}
	err = r.withScratchIndex(func(c Checkout) error {
		if _, err := c.do(ctx, call{args: []string{"read-tree", tree}, config: wholeIndex}); err != nil {
			return err
		}
		if err := c.stageEdits(ctx, edits); err != nil {
			return err
		}
		result, err = chomp(c.do(ctx, call{args: []string{"write-tree", "--missing-ok"}, config: wholeIndex, write: "write-tree", durable: true}))
		return err
	})
	return result, err
}

var wholeIndex = []string{"index.sparse=false", "core.splitIndex=false"}

func (r Repo) withScratchIndex(use func(Checkout) error) error {
	dir, err := os.MkdirTemp("", "coppice-index-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	return use(Checkout{r}.WithIndex(filepath.Join(dir, "index")))
}

func (c Checkout) stageEdits(ctx context.Context, edits []Edit) error {
	var records []string
	for _, edit := range removalsFirst(edits) {
		records = append(records, fmt.Sprintf("%s %s\t%s", cmp.Or(edit.New.Mode, "0"), cmp.Or(edit.New.ID, edit.Old.ID), edit.Path))
	}
	_, err := c.do(ctx, call{args: []string{"update-index", "-z", "--index-info"}, stdin: joinZ(records), write: "stage-edits"})
	return err
}

// removalsFirst orders edits so that a file can take a folder's place, and the reverse.
func removalsFirst(edits []Edit) []Edit {
	return slices.SortedStableFunc(slices.Values(edits), func(a, b Edit) int { return cmp.Compare(len(a.New.ID), len(b.New.ID)) })
}

// Link is one commit of a chain.
type Link struct {
	Edits   []Edit
	Message string
	Author  string // as in NewCommit
}

// Linked is a commit that Chain made.
type Linked struct{ Commit, Tree string }

// Chain makes one commit a link, each on the one before, and moves no ref.
// It takes the same few processes however many links there are.
func (r Repo) Chain(ctx context.Context, parent string, links []Link) ([]Linked, error) {
	author, committer, err := r.signatures(ctx)
	if err != nil {
		return nil, err
	}
	const scratchRef = "refs/coppice/chain"
	var script strings.Builder
	fmt.Fprintf(&script, "reset %s\nfrom %s\n", scratchRef, parent)
	for i, link := range links {
		message := strings.TrimRight(strings.ReplaceAll(link.Message, "\x00", ""), "\n") + "\n"
		fmt.Fprintf(&script, "commit %s\nmark :%d\nauthor %s\ncommitter %s\ndata %d\n%s",
			scratchRef, i+1, signatureFor(link.Author, author), committer, len(message), message)
		for _, edit := range removalsFirst(link.Edits) {
			if edit.New == (Entry{}) {
				fmt.Fprintf(&script, "D \"%s\"\n", cEscaper.Replace(edit.Path))
			} else {
				fmt.Fprintf(&script, "M %s %s \"%s\"\n", edit.New.Mode, edit.New.ID, cEscaper.Replace(edit.Path))
			}
		}
		fmt.Fprintf(&script, "\nget-mark :%d\nls :%[1]d \"\"\n", i+1)
	}
	fmt.Fprintf(&script, "reset %s\n\ndone\n", scratchRef) // a ref with no commit is not written
	out, err := r.do(ctx, call{
		args:  []string{"fast-import", "--quiet", "--done", "--date-format=raw-permissive"},
		stdin: script.String(), write: "chain-commits", durable: true,
		// With it, fast-import would take two spellings of a path for one.
		config: []string{"core.ignoreCase=false"},
	})
	if err != nil {
		return nil, err
	}
	words := strings.Fields(out) // COMMIT 040000 tree TREE
	if len(words) != 4*len(links) {
		return nil, fmt.Errorf("git fast-import: %d words in answer to %d commits", len(words), len(links))
	}
	var chain []Linked
	for f := range slices.Chunk(words, 4) {
		chain = append(chain, Linked{Commit: f[0], Tree: f[3]})
	}
	return chain, nil
}

// ShortChain is Chain with one process for each link.
func (r Repo) ShortChain(ctx context.Context, parent string, links []Link) (chain []Linked, err error) {
	for _, link := range links {
		tree, err := r.TreeWith(ctx, parent, link.Edits)
		if err != nil {
			return nil, err
		}
		if parent, err = r.CommitTree(ctx, NewCommit{Tree: tree, Parents: []string{parent}, Message: link.Message, Author: link.Author}); err != nil {
			return nil, err
		}
		chain = append(chain, Linked{Commit: parent, Tree: tree})
	}
	return chain, nil
}

var (
	cEscaper   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	identNoise = regexp.MustCompile("[<>\n\x00]")
)

// signatures returns the user's "Name <email> time zone", or Coppice's if they have none.
func (r Repo) signatures(ctx context.Context) (author, committer string, err error) {
	for _, env := range [][]string{nil, ownIdentity} {
		if author, err = chomp(r.do(ctx, call{args: []string{"var", "GIT_AUTHOR_IDENT"}, env: env})); err == nil {
			committer, err = chomp(r.do(ctx, call{args: []string{"var", "GIT_COMMITTER_IDENT"}, env: env}))
		}
		if !said(err, noIdentity) {
			break
		}
	}
	return author, committer, err
}

// signatureFor returns signature with the name and address of who, if that has a name.
func signatureFor(who, signature string) string {
	name, email, ok := strings.Cut(who, "<")
	if name = strings.TrimSpace(identNoise.ReplaceAllString(name, "")); !ok || name == "" {
		return signature
	}
	return name + " <" + identNoise.ReplaceAllString(email, "") + signature[strings.LastIndex(signature, ">"):]
}
