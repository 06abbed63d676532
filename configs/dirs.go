package configs

import (
	"errors"
	"path/filepath"

	"coppice/internal/proc"
)

// StateDir returns the folder for state outside repositories:
// $XDG_STATE_HOME/coppice, else ~/.local/state/coppice. It does not create it.
func StateDir(env []string) (string, error) {
	dir, ok := userDir(env, "XDG_STATE_HOME", ".local/state")
	if !ok {
		return "", errors.New("find the state folder: set HOME or XDG_STATE_HOME to an absolute path")
	}
	return dir, nil
}

// UserFile returns the path of the user's own configuration, which need not exist.
func UserFile(env []string) string {
	dir, _ := userDir(env, "XDG_CONFIG_HOME", ".config")
	return filepath.Join(dir, "config.yaml")
}

// Files returns the paths that Load reads, which need not exist.
func Files(s Sources) (paths []string) {
	if path := UserFile(s.Env); filepath.IsAbs(path) {
		paths = append(paths, path)
	}
	if s.Root != "" {
		paths = append(paths, filepath.Join(s.Root, FileName))
	}
	return paths
}

// userDir ignores relative paths, as the XDG specification asks.
func userDir(env []string, variable, underHome string) (string, bool) {
	if base := proc.Getenv(env, variable); filepath.IsAbs(base) {
		return filepath.Join(base, "coppice"), true
	}
	home := proc.Getenv(env, "HOME")
	return filepath.Join(home, underHome, "coppice"), filepath.IsAbs(home)
}
