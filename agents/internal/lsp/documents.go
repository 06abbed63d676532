package lsp

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The protocol's kinds of change to a file.
const created, changed, deleted = 1, 2, 3

// documents is what a server has been told of the worktree. One file is open at a
// time, and the server reads all others from disk, so that no stale copy is left behind.
type documents struct {
	open, text string
	version    int64
	stamps     map[string]stamp
}

type stamp struct{ size, modified int64 }

type document struct {
	URI      string  `json:"uri"`
	Language string  `json:"languageId,omitempty"`
	Version  int64   `json:"version,omitempty"`
	Text     *string `json:"text,omitempty"`
}

type documentParams struct {
	Document document            `json:"textDocument"`
	Changes  []map[string]string `json:"contentChanges,omitempty"`
}

type fileEvent struct {
	URI  string `json:"uri"`
	Type int    `json:"type"`
}

// watches reports whether a file is source for the server, or may describe its project.
func (s *server) watches(path string) bool {
	extension := filepath.Ext(path)
	return s.Languages[extension] != "" || slices.Contains([]string{".mod", ".sum", ".work", ".toml", ".json"}, extension)
}

// catchUp tells the server of what commands and landings have changed since it last heard.
func (s *server) catchUp(ctx context.Context, paths []string) error {
	var events []fileEvent
	now := make(map[string]stamp, len(s.stamps))
	for _, path := range paths {
		if !s.watches(path) {
			continue
		}
		info, err := os.Lstat(path)
		if err != nil {
			continue
		}
		now[path] = stamp{info.Size(), info.ModTime().UnixNano()}
		if before, known := s.stamps[path]; !known {
			events = append(events, fileEvent{toURI(path), created})
		} else if before != now[path] {
			events = append(events, fileEvent{toURI(path), changed})
		}
	}
	for path := range s.stamps {
		if _, exists := now[path]; !exists {
			events = append(events, fileEvent{toURI(path), deleted})
		}
	}
	first := s.stamps == nil
	if s.stamps = now; first || len(events) == 0 {
		return nil
	}
	return notify(ctx, s, "workspace/didChangeWatchedFiles", map[string][]fileEvent{"changes": events})
}

// show makes a file the open one, with this text.
func (s *server) show(ctx context.Context, path, text string) error {
	if s.open == path && s.text == text {
		return nil
	}
	was := s.open
	s.open, s.text = path, text
	s.version++
	s.published.expect(path, s.version)
	if was == path {
		return notify(ctx, s, "textDocument/didChange", documentParams{document{URI: toURI(path), Version: s.version}, []map[string]string{{"text": text}}})
	}
	if was != "" {
		if err := notify(ctx, s, "textDocument/didClose", documentParams{Document: document{URI: toURI(was)}}); err != nil {
			return err
		}
	}
	return notify(ctx, s, "textDocument/didOpen", documentParams{Document: document{toURI(path), s.Languages[filepath.Ext(path)], s.version, &text}})
}

func toURI(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

// toPath returns a URI that is no file's as it is.
func toPath(uri string) string {
	if parsed, err := url.Parse(uri); err == nil && strings.HasPrefix(uri, "file:") {
		return filepath.Clean(parsed.Path)
	}
	return uri
}
