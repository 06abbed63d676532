// Package keys gives unattended runs their environment, without a secret ever being stored.
package keys

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"coppice/internal/proc"
)

// Source is where the user keeps variables: lines of NAME=value, in a file or printed by a command.
type Source struct {
	File, Command string
}

// Read returns the file's variables and then the command's. It is called for
// each use, so a key can be rotated. Errors never quote what was read.
func (s Source) Read(ctx context.Context, launcher proc.Launcher, dir string, env []string) ([]string, error) {
	var variables []string
	if s.File != "" {
		data, err := os.ReadFile(s.File)
		if err == nil {
			variables, err = parse(string(data))
		}
		if err != nil {
			return nil, fmt.Errorf("read keys from %s: %w", s.File, err)
		}
	}
	if s.Command == "" {
		return variables, nil
	}
	var printed bytes.Buffer
	var more []string
	err := proc.Run(ctx, launcher, proc.Command{
		Args: proc.Shell(s.Command), Dir: dir, Env: slices.Concat(env, variables), Stdout: &printed, Timeout: time.Minute,
	})
	if err == nil {
		more, err = parse(printed.String())
	}
	if err != nil {
		return nil, fmt.Errorf("run the key command: %w", err)
	}
	return append(variables, more...), nil
}

var lineEnd = regexp.MustCompile(`\r\n?|\n`)

var assignment = regexp.MustCompile(`^(?:export\s+)?([A-Za-z_]\w*)\s*=\s*?(?:"([^"\x00]*)"|'([^'\x00]*)'|([^"'\s\x00][^\x00]*?))??(?:\s+#.*)?$`)

func parse(text string) (variables []string, err error) {
	if text, _, err = transform.String(unicode.BOMOverride(transform.Nop), text); err != nil {
		return nil, err
	}
	for i, line := range lineEnd.Split(text, -1) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		match := assignment.FindStringSubmatch(line)
		if match == nil {
			return nil, fmt.Errorf("line %d is not NAME=value", i+1)
		}
		variables = append(variables, match[1]+"="+strings.Join(match[2:], ""))
	}
	return variables, nil
}

// storable names the variables that find tools and settings. It is a list of
// what is known to be harmless, since anything else may hold a secret.
var storable = strings.Fields(`
	PATH HOME USER LOGNAME SHELL LANG LC_ALL TZ
	XDG_CONFIG_HOME XDG_STATE_HOME XDG_CACHE_HOME XDG_DATA_HOME CLAUDE_CONFIG_DIR
	GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL GIT_CONFIG_GLOBAL GIT_CONFIG_NOSYSTEM
	GOROOT GOPATH GOCACHE GOMODCACHE CARGO_HOME RUSTUP_HOME JAVA_HOME NVM_DIR PYENV_ROOT VIRTUAL_ENV`)

// Storable returns the part of an environment that may be written to disk.
func Storable(env []string) (kept []string) {
	for _, name := range storable {
		if value := proc.Getenv(env, name); value != "" {
			kept = append(kept, name+"="+value)
		}
	}
	return kept
}
