package configs

import (
	"reflect"
	"strings"

	"github.com/spf13/viper"

	"coppice/internal/yamlfile"
)

// key is one setting. A dot in its name is a level of nesting in the file.
type key struct {
	name, help string
	variable   string // "" if only files can set it
	flag       string // "" if it has none
	setDefault func(*viper.Viper)
	set        func(*viper.Viper, yamlfile.Value)
	show       func(*viper.Viper) string
	addsUp     bool
	// isSecretFile hides from the sandbox each file that any source names.
	isSecretFile bool

	// widens, if set, reports whether a value in the repository's file needs trust, and widensWhen puts that in words.
	widens     comparison
	widensWhen string
	// grants, if set, describes a value that is more than text, in a line for each thing to trust.
	grants func(name string, settings *viper.Viper) []string
	// elsewhere says what to do in place of setting the key in the repository's file.
	elsewhere string
}

// comparison holds a key's value against the one that it would replace.
type comparison func(name string, value, below *viper.Viper) bool

func compare[T any](widens func(value, below T) bool) comparison {
	return func(name string, value, below *viper.Viper) bool {
		return widens(value.Get(name).(T), below.Get(name).(T))
	}
}

func newKey[T any](name string, initial T, read func(yamlfile.Value) T, help string) key {
	return key{
		name:       name,
		help:       help,
		variable:   "COPPICE_" + strings.ToUpper(strings.ReplaceAll(name, ".", "_")),
		setDefault: func(settings *viper.Viper) { settings.SetDefault(name, initial) },
		set:        func(settings *viper.Viper, v yamlfile.Value) { settings.Set(name, read(v)) },
		show:       func(settings *viper.Viper) string { return printable(settings.Get(name).(T)) },
	}
}

// newSum returns a key whose values add up over all sources, lowest first, so that none can drop another's.
func newSum[T any](name string, read func(yamlfile.Value) []T, help string) key {
	k := newKey(name, []T{}, read, help).fileOnly()
	k.addsUp, k.set = true, func(settings *viper.Viper, v yamlfile.Value) {
		settings.Set(name, append(settings.Get(name).([]T), read(v)...))
	}
	return k
}

func newList[T any](name string, read func(yamlfile.Value) T, help string) key {
	return newSum(name, listOf(read), help)
}

// newNamed returns a key that maps the user's names to entries. They are kept as a list,
// since viper would split a name at its dots.
func newNamed[T any](name string, read func(name string, v yamlfile.Value) T, help string) key {
	return newSum(name, func(v yamlfile.Value) (entries []T) {
		for name, value := range v.Named() {
			entries = append(entries, read(name, value))
		}
		return entries
	}, help).granting(eachEntry[T])
}

// defaults returns settings that hold nothing but the key's default.
func (k key) defaults() *viper.Viper {
	settings := viper.New()
	k.setDefault(settings)
	return settings
}

// try reads v, recording its mistakes, into settings of its own.
func (k key) try(v yamlfile.Value) *viper.Viper {
	settings := k.defaults()
	k.set(settings, v)
	return settings
}

func (k key) withFlag() key {
	return k.withFlagNamed(strings.ReplaceAll(k.name[strings.LastIndex(k.name, ".")+1:], "_", "-"))
}

func (k key) withFlagNamed(flag string) key {
	k.flag = flag
	return k
}

func (k key) fileOnly() key {
	k.variable = ""
	return k
}

func (k key) secretFile() key {
	k.isSecretFile = true
	return k
}

// needsTrust keeps an untrusted file from changing the value at all, even to nothing.
func (k key) needsTrust() key {
	return k.needsTrustIf("", func(name string, value, below *viper.Viper) bool {
		return !reflect.DeepEqual(value.Get(name), below.Get(name))
	})
}

func (k key) needsTrustIf(when string, widens comparison) key {
	k.widensWhen, k.widens = when, widens
	return k
}

func (k key) granting(lines func(name string, settings *viper.Viper) []string) key {
	k.grants = lines
	return k
}

func (k key) notInRepository(instead string) key {
	k.elsewhere = instead
	return k
}
