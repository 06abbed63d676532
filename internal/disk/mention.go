package disk

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Mentions reports whether a file or a symlink at or below path holds text. What cannot be read may.
func Mentions(path, text string) (found bool) {
	buffer := make([]byte, 256<<10)
	err := filepath.WalkDir(path, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Type() == fs.ModeSymlink:
			var target string
			target, err = os.Readlink(file)
			found = strings.Contains(target, text)
		case entry.Type().IsRegular():
			found, err = holds(file, []byte(text), buffer)
		}
		if found {
			return fs.SkipAll
		}
		return err
	})
	return found || err != nil
}

func holds(path string, text, buffer []byte) (bool, error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	for offset := 0; ; offset += len(buffer) - len(text) {
		n, err := file.ReadAt(buffer, int64(offset))
		if found := bytes.Contains(buffer[:n], text); found || err == io.EOF {
			return found, nil
		} else if err != nil {
			return false, err
		}
	}
}
