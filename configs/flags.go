package configs

import (
	"github.com/spf13/pflag"

	"coppice/internal/proc"
)

// AddFlags defines the flags that Load reads. They hold text, which Load validates.
func AddFlags(flags *pflag.FlagSet) {
	defaults := newLoader().settings
	for _, k := range keys {
		switch {
		case k.flag == "":
		case k.addsUp:
			flags.StringArray(k.flag, nil, k.help)
		case k.show(defaults) == "":
			flags.String(k.flag, "", k.help)
		default:
			flags.String(k.flag, "", k.help+" (default "+k.show(defaults)+")")
		}
	}
}

// Overrides returns, by flag, what flags and variables set. Giving those flags
// again reproduces them.
func Overrides(s Sources) map[string][]string {
	overrides := map[string][]string{}
	for _, k := range keys {
		switch variable := proc.Getenv(s.Env, k.variable); {
		case k.flag == "":
		case s.Flags != nil && s.Flags.Changed(k.flag):
			overrides[k.flag] = flagValues(s.Flags.Lookup(k.flag))
		case k.variable != "" && variable != "":
			overrides[k.flag] = []string{variable}
		}
	}
	return overrides
}

func flagValues(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

// WithoutOverrides returns env less the variables that Overrides would report.
func WithoutOverrides(env []string) []string {
	for _, k := range keys {
		if k.flag != "" && k.variable != "" {
			env = proc.Without(env, k.variable)
		}
	}
	return env
}
