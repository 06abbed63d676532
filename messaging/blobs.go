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
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
)

var errNoBlob = errors.New("no such blob")

// Blobs names a bucket of the object store, on an outside server. It has the object store's
// layout, so NATS's tools can list it. Their client is not used: it reads from followers, cannot
// repeat a write whose acknowledgement was lost, and needs the right to purge in order to write.
type Blobs string

// Blob describes one that is stored.
type Blob struct {
	Name   string
	Stored time.Time
	// Unfinished is set for the parts of a Put that has not ended, and may never.
	Unfinished bool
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

// Get writes a blob to w and checks its digest.
func (b Blobs) Get(ctx context.Context, bus *Bus, name string, w io.Writer) error {
	on, digest := b.on(bus), sha256.New()
	m, err := on.lastOwn(ctx, on.subject("M", blobToken(name)))
	var info jetstream.ObjectInfo
	if err == nil && m.seq == 0 {
		err = errNoBlob
	} else if err == nil {
		err = json.Unmarshal(m.data, &info)
	}
	for chunk, left := (stored{}), info.Chunks; err == nil && left > 0; left-- {
		if chunk, err = on.next(ctx, on.subject("C", info.NUID), chunk.seq); err == nil && chunk.seq == 0 {
			err = errNoBlob // deleted meanwhile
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

// List returns all the blobs, oldest first, and then the unfinished ones.
func (b Blobs) List(ctx context.Context, bus *Bus) (blobs []Blob, err error) {
	on, listed := b.on(bus), map[string]bool{}
	all, err := on.latest(ctx, on.subject("M", ">"))
	if err != nil {
		return nil, b.wrap("list", err)
	}
	for _, m := range all {
		var info jetstream.ObjectInfo
		if json.Unmarshal(m.data, &info) == nil {
			blobs, listed[info.Name] = append(blobs, Blob{Name: info.Name, Stored: m.time}), true
		}
	}
	parts, err := on.subjects(ctx, on.subject("C", ">"))
	for _, subject := range parts {
		token, _, _ := strings.Cut(strings.TrimPrefix(subject, on.subject("C", "")), ".")
		name, malformed := base64.URLEncoding.DecodeString(token)
		if malformed != nil || listed[string(name)] {
			continue
		}
		last, err := on.last(ctx, on.subject("C", token+".*"))
		if err != nil {
			return nil, b.wrap("list", err)
		} else if last.seq > 0 {
			blobs, listed[string(name)] = append(blobs, Blob{Name: string(name), Stored: last.time, Unfinished: true}), true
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
