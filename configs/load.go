package configs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"coppice/internal/proc"
	"coppice/internal/yamlfile"
)

// FileName is the configuration file at a repository's root.
const FileName = ".coppice.yaml"

const maxFileSize = 1 << 20

// Sources is everything that Load consults.
type Sources struct {
	// Root is the repository's root, or "" if it is bare.
	Root string
	// Text, if set, is read in place of the repository's file.
	Text []byte
	Env  []string
	// Flags went through AddFlags, or is nil.
	Flags *pflag.FlagSet
	// Trusted lets the repository's file set what Grants lists.
	Trusted bool
}

// Origin is one key's value and where it came from.
type Origin struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	// Source is such as "default", "--gate", "COPPICE_GATE" or ".coppice.yaml:3".
	Source string `json:"source"`
}

// Origins lists every key, always in the same order.
type Origins []Origin

// Of returns the source of a key's value, or "" for an unknown key.
func (o Origins) Of(key string) string {
	for _, origin := range o {
		if origin.Key == key {
			return origin.Source
		}
	}
	return ""
}

// Load reads, highest first: flags, COPPICE_* variables, the repository's file,
// the user's file, defaults. Every error is the user's to mend and names its
// place. A mistake is reported even where a higher source overrides it.
func Load(s Sources) (Config, Origins, error) {
	l := newLoader()
	if err := errors.Join(l.readFiles(s), l.readVariables(s.Env), l.readFlags(s.Flags)); err != nil {
		return Config{}, nil, err
	}
	var config Config
	if err := l.settings.UnmarshalExact(&config, func(c *mapstructure.DecoderConfig) { c.TagName = "json" }); err != nil {
		return Config{}, nil, fmt.Errorf("decode configuration: %w", err)
	}
	config.Sandbox.Hidden = append(config.Sandbox.Hidden, l.secretFiles...)
	if err := config.checkCluster(l.sources); err != nil {
		return Config{}, nil, err
	}
	var origins Origins
	for _, k := range keys {
		origins = append(origins, Origin{Key: k.name, Value: k.show(l.settings), Source: l.sources[k.name]})
	}
	return config, origins, nil
}

// loader gives viper only values that are already typed. Its own readers know
// no lines, read 1.10 as 1.1 and consult this process's environment.
type loader struct {
	settings    *viper.Viper
	sources     map[string]string
	secretFiles []string
	// These concern the repository's file.
	inRepository, trusted bool
	grants                []string
}

func newLoader() *loader {
	l := &loader{settings: viper.New(), sources: map[string]string{}}
	for _, k := range keys {
		k.setDefault(l.settings)
		l.sources[k.name] = "default"
	}
	return l
}

func (l *loader) readFiles(s Sources) error {
	var errs []error
	if path := UserFile(s.Env); filepath.IsAbs(path) {
		errs = append(errs, l.readFile(path, path))
	}
	if s.Root != "" {
		l.inRepository, l.trusted = true, s.Trusted
		if s.Text != nil {
			errs = append(errs, l.readText(FileName, s.Text))
		} else {
			errs = append(errs, l.readFile(filepath.Join(s.Root, FileName), FileName))
		}
		l.inRepository = false
	}
	return errors.Join(errs...)
}

func (l *loader) set(k key, v yamlfile.Value) {
	if l.inRepository && !l.admit(k, v) {
		return
	}
	k.set(l.settings, v)
	l.sources[k.name] = v.Place()
	if k.isSecretFile && k.show(l.settings) != "" {
		l.secretFiles = append(l.secretFiles, k.show(l.settings))
	}
}

func (l *loader) setText(k key, source, text string) error {
	literal := yamlfile.Literal(source, text)
	l.set(k, literal.Root())
	return literal.Err()
}

func (l *loader) readVariables(env []string) error {
	var errs []error
	for _, k := range keys {
		if value := proc.Getenv(env, k.variable); k.variable != "" && value != "" {
			errs = append(errs, l.setText(k, k.variable, value))
		}
	}
	return errors.Join(errs...)
}

func (l *loader) readFlags(flags *pflag.FlagSet) error {
	var errs []error
	for _, k := range keys {
		if flags == nil || !flags.Changed(k.flag) {
			continue
		}
		for _, text := range flagValues(flags.Lookup(k.flag)) {
			errs = append(errs, l.setText(k, "--"+k.flag, text))
		}
	}
	return errors.Join(errs...)
}

func (l *loader) readFile(path, name string) error {
	opened, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return refuseMisnamed(path, name)
	}
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }()
	data, err := yamlfile.Read(opened, maxFileSize)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return l.readText(name, data)
}

func (l *loader) readText(name string, data []byte) error {
	file, err := yamlfile.Parse(name, data, maxFileSize)
	if err != nil {
		return err
	}
	l.readSection("", file.Root())
	return file.Err()
}

// refuseMisnamed keeps a gate from being skipped because its file ends in .yml.
func refuseMisnamed(path, name string) error {
	if _, err := os.Stat(strings.TrimSuffix(path, ".yaml") + ".yml"); err == nil {
		return fmt.Errorf("%s.yml is not read; rename it to %s", strings.TrimSuffix(name, ".yaml"), name)
	}
	return nil
}

// readSection reads the keys under prefix. One that is left empty sets nothing.
func (l *loader) readSection(prefix string, section yamlfile.Value) {
	names := namesUnder(prefix)
	fields, _ := section.Fields(names...)
	for _, name := range names {
		value, ok := fields[name]
		if !ok || value.IsNull() {
			continue
		}
		if i := slices.IndexFunc(keys, func(k key) bool { return k.name == prefix+name }); i >= 0 {
			l.set(keys[i], value)
		} else {
			l.readSection(prefix+name+".", value)
		}
	}
}

func namesUnder(prefix string) []string {
	var names []string
	for _, k := range keys {
		rest, under := strings.CutPrefix(k.name, prefix)
		if name, _, _ := strings.Cut(rest, "."); under && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
