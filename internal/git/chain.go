package git

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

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
	who, err := r.identity(ctx)
	if err != nil {
		return nil, err
	}
	const scratchRef = "refs/coppice/chain"
	var script strings.Builder
	fmt.Fprintf(&script, "reset %s\nfrom %s\n", scratchRef, parent)
	for i, link := range links {
		message := asMessage(link.Message)
		fmt.Fprintf(&script, "commit %s\nmark :%d\nauthor %s\ncommitter %s\ndata %d\n%s",
			scratchRef, i+1, signatureFor(link.Author, who.author), who.committer, len(message), message)
		for _, edit := range removalsFirst(link.Edits) {
			if edit.New == (Entry{}) {
				fmt.Fprintf(&script, "D %s\n", quoted(edit.Path))
			} else {
				fmt.Fprintf(&script, "M %s %s %s\n", edit.New.Mode, edit.New.ID, quoted(edit.Path))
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

// ShortChain is Chain for a few links. It mostly starts no process, but syncs each object by itself.
func (r Repo) ShortChain(ctx context.Context, parent string, links []Link) (chain []Linked, err error) {
	for _, link := range links {
		tree, err := r.TreeWith(ctx, parent, link.Edits)
		if err != nil {
			return nil, err
		}
		if parent, err = r.CommitNewTree(ctx, NewCommit{Tree: tree, Parents: []string{parent}, Message: link.Message, Author: link.Author}); err != nil {
			return nil, err
		}
		chain = append(chain, Linked{Commit: parent, Tree: tree})
	}
	return chain, nil
}
