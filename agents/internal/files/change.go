package files

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"coppice/agents/internal/tool"
)

// change is the only way a file is written. It refuses to replace content that
// the model has not seen. rewrite gets the present content, and returns the new.
func (f files) change(path string, rewrite func(old string, exists bool) (string, error)) (tool.Output, error) {
	name, err := f.locate(path)
	if err != nil {
		return tool.Output{}, err
	}
	var old []byte
	if _, err = os.Lstat(f.absolute(name)); err == nil { // for a new file, one call tells
		old, err = f.readWhole(f.absolute(name))
	}
	exists := !errors.Is(err, fs.ErrNotExist)
	switch {
	case !exists:
	case err != nil:
		return tool.Output{}, err
	case f.seen(name) == "":
		return tool.Output{}, fmt.Errorf("%s has not been read; Read it first", name)
	case f.seen(name) != hash(old):
		return tool.Output{}, fmt.Errorf("%s has changed since you read it; Read it again", name)
	}
	text, err := rewrite(string(old), exists)
	if err == nil {
		err = keepNotebook(name, string(old), text)
	}
	if err != nil {
		return tool.Output{}, fmt.Errorf("%s is unchanged: %w", name, err)
	}
	content := []byte(text)
	if err := f.store(name, content); err != nil {
		return tool.Output{}, fmt.Errorf("write %s: %w", name, err)
	}
	out := tool.Output{Text: "Created " + name, Seen: map[string]string{name: hash(content)}}
	if exists {
		out.Text = "Updated " + name
	}
	return out, nil
}

// store replaces a file whole and keeps its mode. The root holds even if a link
// has appeared since locate looked, and renaming leaves hard links elsewhere alone.
func (f files) store(name string, content []byte) error {
	root, err := os.OpenRoot(f.workspace.Dir())
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }() // it is only a handle on the folder
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	// A new file has no content to protect, so it needs no copy and no sync.
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return renameio.WriteFile(name, content, 0o666, renameio.WithRoot(root))
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = root.Remove(name) // half a file would pass for the whole
	}
	return err
}

func hash(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }
