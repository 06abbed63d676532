package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// The functions here work in folders where a confined command may have put a
// link or a pipe in place of any file. They stay inside the folder and never block.

// OpenIn opens the regular file name below dir.
func OpenIn(dir, name string) (*os.File, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(&fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}, file.Close())
	}
	return file, nil
}

// maxRead bounds what ReadIn holds in memory.
const maxRead = 64 << 20

// ReadIn returns the content of the regular file name below dir.
func ReadIn(dir, name string) (string, error) {
	file, err := OpenIn(dir, name)
	if err != nil {
		return "", err
	}
	content, err := io.ReadAll(io.LimitReader(file, maxRead))
	return string(content), errors.Join(err, file.Close())
}

// WriteIn puts a new file in place of whatever name is below dir.
func WriteIn(dir, name string, content io.Reader) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	next := name + ".coppice"
	if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o777), root.RemoveAll(next)); err != nil {
		return err
	}
	file, err := root.OpenFile(next, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if source, ok := content.(*os.File); ok { // git judges an index by its time
		if info, err := source.Stat(); err == nil {
			_ = root.Chtimes(next, info.ModTime(), info.ModTime())
		}
	}
	return errors.Join(root.RemoveAll(name), root.Rename(next, name))
}

// CopyIn copies the regular file name below from to the same name below to.
func CopyIn(from, to, name string) error {
	file, err := OpenIn(from, name)
	if err != nil {
		return err
	}
	return errors.Join(WriteIn(to, name, file), file.Close())
}

// IsPlain reports whether path is a folder that no symlink leads to.
func IsPlain(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	return err == nil && resolved == path && IsFolder(path)
}
