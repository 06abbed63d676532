package plugin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// manifest is plugin.json, which may be absent, and the first mistake found through it.
type manifest struct {
	dir, path string
	fields    map[string]json.RawMessage
	err       error
	// skipped says which files of hooks and servers could not be read.
	skipped []error
}

func (m *manifest) reject(key string, err error) {
	m.err = cmp.Or(m.err, fmt.Errorf("%s: %s: %w", m.path, key, err))
}

func (m *manifest) name() (name string) {
	if raw, ok := m.fields["name"]; ok && json.Unmarshal(raw, &name) != nil {
		m.reject("name", errors.New("want text"))
	}
	return name
}

// values returns a field's list, or its one value.
func (m *manifest) values(key string) (list []json.RawMessage) {
	if raw, ok := m.fields[key]; ok && json.Unmarshal(raw, &list) != nil {
		return []json.RawMessage{raw}
	}
	return list
}

func (m *manifest) resolve(key string, value json.RawMessage) string {
	var rel string
	if json.Unmarshal(value, &rel) != nil || !filepath.IsLocal(rel) {
		m.reject(key, fmt.Errorf(`want a path inside the plugin, such as "./%s", not %.60s`, key, value))
		return ""
	}
	path := filepath.Join(m.dir, rel)
	if _, err := os.Stat(path); err != nil {
		m.reject(key, err)
	}
	return path
}

func (m *manifest) paths(key string) (paths []string) {
	for _, value := range m.values(key) {
		paths = append(paths, m.resolve(key, value))
	}
	return paths
}

// pathsOr returns the manifest's paths, which replace the folder named like the key.
func (m *manifest) pathsOr(key string) []string {
	if _, ok := m.fields[key]; ok {
		return m.paths(key)
	}
	return []string{filepath.Join(m.dir, key)}
}

// configs returns the usual file's object, then those that the manifest names or holds.
func (m *manifest) configs(key, usual string) (configs []Config) {
	addFile := func(path string) {
		if slices.ContainsFunc(configs, func(c Config) bool { return c.Source == path }) {
			return
		}
		object, err := readObject(path)
		if err != nil {
			m.skipped = append(m.skipped, fmt.Errorf("%w; the file is left out", err))
			return
		}
		configs = append(configs, Config{path, m.unwrap(key, object)})
	}
	if _, err := os.Lstat(filepath.Join(m.dir, usual)); err == nil {
		addFile(filepath.Join(m.dir, usual))
	}
	for _, value := range m.values(key) {
		var inline map[string]json.RawMessage
		if json.Unmarshal(value, &inline) == nil {
			configs = append(configs, Config{m.path, m.unwrap(key, inline)})
		} else {
			addFile(m.resolve(key, value))
		}
	}
	return configs
}

// unwrap accepts an object with or without the {"hooks": …} or {"mcpServers": …} around it.
func (m *manifest) unwrap(key string, object map[string]json.RawMessage) json.RawMessage {
	if inner, ok := object[key]; ok {
		return inner
	}
	raw, err := json.Marshal(object)
	if err != nil {
		m.reject(key, err)
	}
	return raw
}
