// Package courier carries commits between clones, as git bundles in the cluster's object store.
package courier

import (
	"context"
	"io"
	"os"

	"coppice/messaging"
	"coppice/orchestrator/internal/repository"
)

// Bundles is the bucket. Only the orchestrator may delete from it.
const Bundles messaging.Blobs = "bundles"

// Courier serves one clone.
type Courier struct {
	Bus  *messaging.Bus
	Repo *repository.Repo
}

// Send stores a bundle of what commit adds to the history of have, unless that is nothing.
// Any Git LFS content comes first, so that a commit never arrives without it.
func (c Courier) Send(ctx context.Context, name, commit string, have []string) (sent bool, err error) {
	err = c.spool(
		func(file io.Writer) (err error) {
			if err = c.Repo.WriteLFS(ctx, file, commit, have); err == nil {
				sent, err = c.Repo.WriteBundle(ctx, file, commit, have)
			}
			return err
		},
		func(bundle io.Reader) error {
			if !sent {
				return nil
			}
			return Bundles.Put(ctx, c.Bus, name, bundle)
		})
	return sent, err
}

// Receive passes a bundle to read, once all of it has arrived and matches its digest.
func (c Courier) Receive(ctx context.Context, name string, read func(io.Reader) error) error {
	return c.spool(
		func(file io.Writer) error { return Bundles.Get(ctx, c.Bus, name, file) },
		func(file io.Reader) error {
			bundle, err := c.Repo.ReadLFS(file)
			if err != nil {
				return err
			}
			return read(bundle)
		})
}

// spool passes bytes through a file without a name, on the disk that has to hold their objects anyway.
func (c Courier) spool(write func(io.Writer) error, read func(io.Reader) error) error {
	file, err := os.CreateTemp(c.Repo.CommonDir(), "coppice-bundle-")
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // nothing in it is kept
	if err = os.Remove(file.Name()); err == nil {
		err = write(file)
	}
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return err
	}
	return read(file)
}
