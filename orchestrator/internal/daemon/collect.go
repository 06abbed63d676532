package daemon

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"coppice/orchestrator/internal/protocol"
)

func (d *daemon) collect(ctx context.Context, request protocol.CollectRequest) ([]protocol.Collected, error) {
	removed, err := d.engine.Collect(ctx, request)
	if err != nil {
		return nil, err
	}
	mail, err := d.post.Collect(ctx, request)
	if err != nil {
		return nil, err
	}
	removed = append(removed, mail...)
	entries, err := d.tasks.Collect(ctx, request)
	if err != nil {
		return nil, err
	}
	artifacts, err := d.outputs.Collect(ctx, request)
	if err != nil {
		return nil, err
	}
	removed = append(append(removed, entries...), artifacts...)
	slots, err := d.pool.Trim(ctx, request.DryRun)
	if err != nil {
		return nil, err
	}
	for _, slot := range slots {
		removed = append(removed, protocol.Collected{Kind: "worktree", Name: slot.Dir, Bytes: slot.Bytes})
	}
	logs, err := os.ReadDir(d.home.GateLogs())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range logs {
		path := filepath.Join(d.home.GateLogs(), entry.Name())
		if info, err := entry.Info(); err == nil && info.ModTime().Before(request.Before) && (request.DryRun || os.Remove(path) == nil) {
			removed = append(removed, protocol.Collected{Kind: "log", Name: path, Bytes: info.Size()})
		}
	}
	return removed, nil
}
