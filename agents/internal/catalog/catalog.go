// Package catalog holds what agent types and skills share: where their files
// are, and how hundreds of them are shown to a model.
package catalog

import (
	"path/filepath"

	"coppice/agents/internal/plugin"
	"coppice/internal/proc"
)

// Sources are the places to load from. Any may be empty.
type Sources struct {
	UserDir  string // see UserDir
	Checkout string // the user's, never an agent's worktree
	Plugins  []plugin.Plugin
}

// UserDir returns CLAUDE_CONFIG_DIR, or ~/.claude, or "" if env names neither.
func UserDir(env []string) string {
	dir, home := proc.Getenv(env, "CLAUDE_CONFIG_DIR"), proc.Getenv(env, "HOME")
	if dir != "" || home == "" {
		return dir
	}
	return filepath.Join(home, ".claude")
}

// Origin says where a definition came from.
type Origin struct {
	Source string // the file
	// Repository is true for the repository's files. What widens authority in them needs trust.
	Repository bool
	// Plugin and PluginDir are empty outside a plugin.
	Plugin, PluginDir string
}

// Folder is a place to look for definitions. In a plugin, Source may be one file.
type Folder Origin

// User returns the named folder of the user's own, if there can be one.
func (s Sources) User(name string) []Folder {
	if s.UserDir == "" {
		return nil
	}
	return []Folder{{Source: filepath.Join(s.UserDir, name)}}
}

// Project returns the named folder in the checkout's .coppice and .claude, in that order.
func (s Sources) Project(name string) (folders []Folder) {
	for _, parent := range []string{".coppice", ".claude"} {
		// A checkout of the home folder must not turn the user's files into the repository's.
		if dir := filepath.Join(s.Checkout, parent); s.Checkout != "" && dir != filepath.Clean(s.UserDir) {
			folders = append(folders, Folder{Source: filepath.Join(dir, name), Repository: true})
		}
	}
	return folders
}

// InPlugins returns the paths that part selects from each plugin.
func (s Sources) InPlugins(part func(plugin.Plugin) []string) (folders []Folder) {
	for _, p := range s.Plugins {
		for _, path := range part(p) {
			folders = append(folders, Folder{Source: path, Repository: p.Repository, Plugin: p.Name, PluginDir: p.Dir})
		}
	}
	return folders
}
