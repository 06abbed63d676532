package messaging

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
)

// ErrNoBlob reports a name under which nothing is stored.
var ErrNoBlob = errors.New("no such blob")

// Blobs names a bucket of the object store, on a bus that is Clustered. It has the object store's
// layout, so NATS's tools can list it. Their client is not used: it reads from followers, cannot
// repeat a write whose acknowledgement was lost, and needs the right to purge in order to write.
type Blobs string

// Blob describes one that is stored.
type Blob struct {
	Name   string
	Size   int64
	Stored time.Time
}

type bucket struct {
	stream
	bucket string
}

func (b Blobs) on(bus *Bus) bucket {
	s := bus.cluster.stream(string(b))
	name := s.name
	s.name = "OBJ_" + name
	return bucket{s, name}
}

func (b bucket) subject(kind, rest string) string { return "$O." + b.bucket + "." + kind + "." + rest }

func blobToken(name string) string { return base64.URLEncoding.EncodeToString([]byte(name)) }

// Create makes the bucket, unless it exists.
func (b Blobs) Create(ctx context.Context, bus *Bus) error {
	on := b.on(bus)
	subjects := []string{on.subject("C", ">"), on.subject("M", ">")}
	return b.wrap("create", on.create(ctx, server.StreamConfig{Subjects: subjects, Discard: server.DiscardNew, Duplicates: 2 * storeTimeout}))
}

// Put stores all of content under a name of generated ids, in place of what had that name. The blob appears whole or not at all.
func (b Blobs) Put(ctx context.Context, bus *Bus, name string, content io.Reader) error {
	on, digest := b.on(bus), sha256.New()
	info := jetstream.ObjectInfo{ObjectMeta: jetstream.ObjectMeta{Name: name}, Bucket: on.bucket, NUID: blobToken(name) + "." + rand.Text()}
	for last := uint64(0); ; {
		chunk, err := io.ReadAll(io.LimitReader(io.TeeReader(content, digest), int64(on.partSize())))
		if err == nil && len(chunk) == 0 {
			break
		} else if err == nil {
			w := newWrite(on.subject("C", info.NUID), chunk)
			w.after = last
			last, err = on.store(ctx, w)
		}
		if err != nil {
			return b.wrap("store in", err)
		}
		info.Size, info.Chunks = info.Size+uint64(len(chunk)), info.Chunks+1
	}
	info.Digest = jetstream.GetObjectDigestValue(digest)
	w := newWrite(on.subject("M", blobToken(name)), must(json.Marshal(info)))
	w.anywhere = true
	_, err := on.store(ctx, w)
	return b.wrap("store in", err)
}

// Get writes a blob to w and checks its digest, or returns ErrNoBlob.
func (b Blobs) Get(ctx context.Context, bus *Bus, name string, w io.Writer) error {
	on, digest := b.on(bus), sha256.New()
	m, err := on.lastOwn(ctx, on.subject("M", blobToken(name)))
	var info jetstream.ObjectInfo
	if err == nil && m.seq == 0 {
		err = ErrNoBlob
	} else if err == nil {
		err = json.Unmarshal(m.data, &info)
	}
	for chunk, left := (stored{}), info.Chunks; err == nil && left > 0; left-- {
		if chunk, err = on.next(ctx, on.subject("C", info.NUID), chunk.seq); err == nil && chunk.seq == 0 {
			err = ErrNoBlob // deleted meanwhile
		} else if err == nil {
			_, err = io.MultiWriter(digest, w).Write(chunk.data)
		}
	}
	if err == nil && info.Digest != jetstream.GetObjectDigestValue(digest) {
		err = jetstream.ErrDigestMismatch
	}
	return b.wrap("read "+name+" from", err)
}

// Delete removes a blob, if there is one, and what unfinished writes under its name have left.
func (b Blobs) Delete(ctx context.Context, bus *Bus, name string) error {
	on := b.on(bus)
	err := on.purge(ctx, server.JSApiStreamPurgeRequest{Subject: on.subject("M", blobToken(name))})
	if err == nil {
		err = on.purge(ctx, server.JSApiStreamPurgeRequest{Subject: on.subject("C", blobToken(name)+".*")})
	}
	return b.wrap("delete from", err)
}

// List returns all the blobs, oldest first.
func (b Blobs) List(ctx context.Context, bus *Bus) (blobs []Blob, err error) {
	on := b.on(bus)
	all, err := on.latest(ctx, on.subject("M", ">"))
	for _, m := range all {
		var info jetstream.ObjectInfo
		if json.Unmarshal(m.data, &info) == nil {
			blobs = append(blobs, Blob{Name: info.Name, Size: int64(info.Size), Stored: m.time})
		}
	}
	return blobs, b.wrap("list", err)
}

func (b Blobs) wrap(step string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s: %w", step, string(b), err)
}
