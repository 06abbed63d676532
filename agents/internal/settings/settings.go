// Package settings reads Claude Code's settings files.
package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing/format/index"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"coppice/agents/internal/jsonfile"
)

const (
	localName = ".claude/settings.local.json"
	maxBytes  = 4 << 20
)

// File is one settings file.
type File struct {
	// Name is the file's path: from the checkout's root if it lies there.
	Name string `json:"-"`
	// Repository says that it came with the repository, so what widens authority needs trust.
	Repository bool `json:"-"`
	Managed    bool `json:"-"`
	// Base is the folder that its rules mean by one leading slash, or "" for the project's root.
	Base string `json:"-"`

	Permissions struct {
		Allow                 []string `json:"allow"`
		Ask                   []string `json:"ask"`
		Deny                  []string `json:"deny"`
		DefaultMode           string   `json:"defaultMode"`
		AdditionalDirectories []string `json:"additionalDirectories"`
		DisableBypass         string   `json:"disableBypassPermissionsMode"`
	} `json:"permissions"`
	Hooks           json.RawMessage `json:"hooks"`
	DisableAllHooks bool            `json:"disableAllHooks"`
	DisabledServers []string        `json:"disabledMcpjsonServers"`
	Excludes        []string        `json:"claudeMdExcludes"`
}

// ManagedDir returns the folder of an organisation's settings.
func ManagedDir() string {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/ClaudeCode"
	}
	return "/etc/claude-code"
}

// Load returns the files that exist, highest precedence first. Root and user may be empty.
func Load(managed, root, user string) ([]File, error) {
	dropIns, _ := filepath.Glob(filepath.Join(managed, "managed-settings.d", "*.json")) // the pattern is sound
	slices.Reverse(dropIns)
	var wanted, found []File
	for _, path := range append(dropIns, filepath.Join(managed, "managed-settings.json")) {
		wanted = append(wanted, File{Name: path, Managed: true})
	}
	if root != "" {
		wanted = append(wanted, File{Name: localName}, File{Name: ".claude/settings.json", Repository: true})
	}
	if user != "" {
		wanted = append(wanted, File{Name: filepath.Join(user, "settings.json"), Base: user})
	}
	for _, file := range wanted {
		err := file.read(root)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("read %s, whose deny rules must not be lost: %w", file.Name, err)
		}
		file.Repository = file.Repository || file.Name == localName && mayTrackLocal(root)
		found = append(found, file)
	}
	return found, nil
}

func (f *File) read(root string) error {
	path := f.Name
	if !filepath.IsAbs(path) {
		path = filepath.Join(root, path)
	}
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxBytes) {
		return errors.New("it is not a regular file of at most 4 MiB")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil || len(bytes.TrimSpace(data)) == 0 {
		return err
	}
	if !utf8.Valid(data) { // a rule would silently lose its letters
		return errors.New("it is not UTF-8; save it as that")
	}
	return jsonfile.Decode(data, f)
}

// mayTrackLocal is false only if the index shows that the local settings are the user's own.
func mayTrackLocal(root string) bool {
	repo, err := git.PlainOpenWithOptions(root, &git.PlainOpenOptions{EnableDotGitCommonDir: true})
	if err != nil {
		return true
	}
	tracked, err := repo.Storer.Index()
	return err != nil || slices.ContainsFunc(tracked.Entries, func(e *index.Entry) bool {
		// The folder itself is an entry if it is a link or a submodule.
		return e.Name == "" || strings.EqualFold(e.Name, localName) || strings.EqualFold(strings.TrimSuffix(e.Name, "/"), ".claude")
	})
}
