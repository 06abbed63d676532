package frontmatter

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"coppice/internal/yamlfile"
)

const maxBytes = 1 << 20

// Opener is os.OpenFile, or the same method of an os.Root.
type Opener func(name string, flag int, perm fs.FileMode) (*os.File, error)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ReadText returns a regular file of at most 1 MiB as UTF-8 with "\n" line ends. Errors name the file.
func ReadText(open Opener, name string) (string, error) {
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // opening a FIFO would wait for a writer
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }() // it was only read
	text, err := decode(file)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return text, nil
}

func decode(file *os.File) (string, error) {
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", errors.New("not a regular file")
	}
	data, err := yamlfile.Read(file, maxBytes)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(data))
	if err != nil {
		return "", err
	}
	if strings.ContainsRune(text, 0) {
		return "", errors.New("not text; save the file as UTF-8")
	}
	return lineEnds.Replace(text), nil
}
