package clients

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/google/renameio/v2"
	"github.com/rogpeppe/go-internal/diff"
)

const (
	byteOrderMark = "\ufeff"
	maxFileBytes  = 1 << 20
)

// Edit is a change to one settings file. It only adds.
type Edit struct {
	File string `json:"file"`
	Diff string `json:"diff"`

	path, before, after string
}

// InUse reports whether the checkout has the program's folder.
func (c Client) InUse(root string) bool {
	_, err := os.Stat(filepath.Join(root, "."+c.Name))
	return err == nil
}

// Plan returns what the checkout's files lack, and writes nothing.
func (c Client) Plan(root string) (edits []Edit, err error) {
	for _, f := range c.files {
		edit, err := f.plan(root)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.path, err)
		}
		if edit.after != edit.before {
			edits = append(edits, edit)
		}
	}
	return edits, nil
}

func (f file) plan(root string) (e Edit, err error) {
	e = Edit{File: f.path, path: filepath.Join(root, f.path)}
	if target, err := filepath.EvalSymlinks(e.path); err == nil {
		e.path = target
	}
	if e.before, err = read(e.path); err != nil {
		return e, err
	}
	text, marked := strings.CutPrefix(e.before, byteOrderMark)
	if e.after, err = f.add(text); marked {
		e.after = byteOrderMark + e.after
	}
	plain := strings.NewReplacer("\r", "", byteOrderMark, "")
	_, e.Diff, _ = strings.Cut(string(diff.Diff(f.path, []byte(plain.Replace(e.before)), f.path, []byte(plain.Replace(e.after)))), "\n")
	return e, err
}

func read(path string) (string, error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", err
	case !info.Mode().IsRegular() || info.Size() > maxFileBytes:
		return "", errors.New("it is not a plain file of at most 1 MiB")
	}
	data, err := os.ReadFile(path)
	if err == nil && (!utf8.Valid(data) || strings.Contains(string(data), "\x00")) {
		err = errors.New("its encoding is not UTF-8; save it as that")
	}
	return string(data), err
}

// Apply writes the file in one step, unless it has changed since Plan.
func (e Edit) Apply() error {
	if now, err := read(e.path); err != nil || now != e.before {
		return errors.Join(fmt.Errorf("%s has changed meanwhile, and stays as it is", e.File), err)
	}
	dir := filepath.Dir(e.path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(e.path, []byte(e.after), 0o644, renameio.WithTempDir(dir))
}

func newlineOf(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}
