// Package files holds the tools that read, search and change files.
package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"coppice/agents/internal/permission"
	"coppice/agents/internal/realpath"
	"coppice/agents/internal/tool"
)

// maxFileBytes bounds the files that are held in memory, to be changed or searched.
const maxFileBytes = 16 << 20

const byteOrderMark = "\uFEFF"

var errTooLarge = fmt.Errorf("the file is over %d MiB, too large for this tool", maxFileBytes>>20)

// Tools returns the file tools of a workspace. seen gives the hash that an
// earlier call's Output.Seen held for a path, or "".
func Tools(w tool.Workspace, seen func(path string) string) tool.Set {
	f := files{workspace: w, seen: seen, root: sync.OnceValues(func() (string, error) { return filepath.EvalSymlinks(w.Dir()) })}
	return tool.Set{
		tool.New(readSpec, permission.ReadsFiles, f.read),
		tool.WithArgument(tool.New(globSpec, permission.ReadsFiles, f.glob), func(use tool.Use) string {
			folder, _ := globInput{Pattern: use.Text("pattern"), Path: use.Text("path")}.split()
			return folder
		}),
		tool.New(grepSpec, permission.ReadsFiles, f.grep),
		tool.New(lsSpec, permission.ReadsFiles, f.ls),
		tool.New(writeSpec, permission.WritesFiles, f.write),
		tool.New(editSpec, permission.WritesFiles, f.edit),
		tool.New(multiEditSpec, permission.WritesFiles, f.multiEdit),
		tool.New(notebookReadSpec, permission.ReadsFiles, f.notebookRead),
		tool.New(notebookEditSpec, permission.WritesFiles, f.notebookEdit),
	}
}

type files struct {
	workspace tool.Workspace
	seen      func(path string) string
	// root is where the workspace's folder leads.
	root func() (string, error)
	// screens is that of the call being served, if it has one.
	screens func(named, target string) bool
}

func (f files) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(f.workspace.Dir(), path)
}

// screen returns the test for files, at or under an absolute dir, that a call must
// not show. It follows the links in dir alone, as the searches do.
func screen(call tool.Call, dir string) func(path string) bool {
	screens, target := tool.TermsOf(call).Screens, realpath.Resolve(dir)
	return func(path string) bool {
		return screens != nil && screens(path, filepath.Join(target, strings.TrimPrefix(path, dir)))
	}
}

// display makes an absolute path relative, if it is in the workspace.
func (f files) display(path string) string {
	return strings.TrimPrefix(path, f.workspace.Dir()+"/")
}

// locate returns the one name by which a file is known, however it was reached:
// its path in the workspace, with links followed. The file need not exist.
func (f files) locate(path string) (string, error) {
	root, err := f.root()
	if err != nil {
		return "", err
	}
	target, err := followLinks(f.absolute(path))
	if err != nil {
		return "", err
	}
	name, err := filepath.Rel(root, target)
	if err != nil || !filepath.IsLocal(name) {
		return "", fmt.Errorf("%s is outside your working folder, %s, and only files in it can be changed", path, f.workspace.Dir())
	}
	if slices.ContainsFunc(strings.Split(name, "/"), isGitDir) {
		return "", fmt.Errorf("%s belongs to git and cannot be changed", path)
	}
	return name, nil
}

// isGitDir ignores case, as the file systems of macOS do.
func isGitDir(name string) bool { return strings.EqualFold(name, ".git") }

// followLinks resolves the part of an absolute path that exists.
func followLinks(path string) (string, error) {
	if _, err := os.Lstat(path); err == nil {
		target, err := filepath.EvalSymlinks(path)
		if err != nil {
			return "", fmt.Errorf("%s is a broken link: %w", path, err)
		}
		return target, nil
	}
	parent, err := followLinks(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

// stat is os.Stat with a hint for the model.
func (f files) stat(path string) (fs.FileInfo, error) {
	info, err := os.Stat(f.absolute(path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist. Relative paths start at %s; look for it with Glob", path, f.workspace.Dir())
	}
	return info, err
}

// openRegular opens only what can be read to an end. It refuses /proc too,
// where the environment of this process, keys and all, can be read.
func (f files) openRegular(path string) (*os.File, fs.FileInfo, error) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, nil, err
	}
	info, err := os.Stat(target)
	switch {
	case err != nil:
		return nil, nil, err
	case f.screens != nil && f.screens(path, target):
		return nil, nil, fmt.Errorf("%s is hidden from agents", path)
	case info.IsDir():
		return nil, nil, fmt.Errorf("%s is a folder; list it with LS", path)
	case !info.Mode().IsRegular(), strings.HasPrefix(target, "/proc/"):
		return nil, nil, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := openResolved(target)
	return file, info, err
}

func (f files) readWhole(path string) ([]byte, error) {
	file, info, err := f.openRegular(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	if info.Size() > maxFileBytes {
		return nil, errTooLarge
	}
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = content.ReadFrom(io.LimitReader(file, maxFileBytes))
	return content.Bytes(), err
}

// sniffBytes is how far git, too, looks for a NUL to call a file binary.
const sniffBytes = 8000

func isBinary(content []byte) bool {
	return bytes.IndexByte(content[:min(len(content), sniffBytes)], 0) >= 0
}

// cutLine shortens a line that is over limit bytes, and makes it valid UTF-8.
func cutLine(line []byte, limit int) string {
	if len(line) > limit {
		return strings.ToValidUTF8(string(line[:limit]), "") + " [… line cut]"
	}
	return strings.ToValidUTF8(string(line), "\uFFFD")
}
