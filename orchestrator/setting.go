package orchestrator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"coppice/agents"
	"coppice/configs"
	"coppice/orchestrator/internal/authority"
)

// setting is what the user's files, variables and flags put in force.
type setting struct {
	config   configs.Config
	origins  configs.Origins
	standing authority.Standing
	runners  agents.Runners
	// A kit that cannot be read stops only what needs a model.
	kit    *agents.Kit
	kitErr error
}

// Config returns the configuration that a run started now would have, less any password in nats.url.
func (c *Client) Config() (configs.Config, configs.Origins, error) {
	s, err := c.load(c.options.Flags)
	for _, text := range s.untrusted() {
		c.options.Warn(text)
	}
	s.config.NATS.URL = c.place.Access(s.config).Servers()
	return s.config, s.origins, err
}

func (c *Client) load(flags *pflag.FlagSet) (s setting, err error) {
	if s.standing, err = c.place.Standing(); err != nil {
		return setting{}, badInput(err)
	}
	s.config, s.origins, err = configs.Load(configs.Sources{Root: c.place.Root, Text: c.place.Config, Env: c.options.Env, Flags: flags, Trusted: s.standing.Trusted()})
	if err != nil {
		return setting{}, badInput(err)
	}
	s.runners = c.place.Runners(s.config)
	s.lendModel()
	s.chooseModel(c.options.Env)
	if s.kit, s.kitErr = c.place.Kit(s.config); s.kitErr != nil {
		return s, nil
	}
	if mode, source := s.kit.DefaultMode(); mode != "" && s.yieldsTo(mode) {
		s.config.PermissionMode = mode
		s.origins[slices.IndexFunc(s.origins, func(o configs.Origin) bool { return o.Key == "permission_mode" })] =
			configs.Origin{Key: "permission_mode", Value: mode, Source: source}
	}
	if source := s.kit.BypassDisabled(); source != "" && s.config.PermissionMode == "bypassPermissions" {
		return setting{}, badInput(fmt.Errorf("%s: bypassPermissions is disabled by %s", s.origins.Of("permission_mode"), source))
	}
	return s, nil
}

// yieldsTo reports whether a settings file's mode counts in place of the configured one. A repository
// needs trust only for bypassPermissions, so any other mode of its own may only narrow.
func (s setting) yieldsTo(mode string) bool {
	origin := s.origins.Of("permission_mode")
	if !strings.HasPrefix(origin, configs.FileName) || s.config.PermissionMode == "bypassPermissions" {
		return origin == "default"
	}
	return agents.NewAuthority(s.config.PermissionMode, false).Widens(agents.NewAuthority(mode, false))
}

func (s setting) findType(name string) (agents.Type, error) {
	if s.kitErr != nil {
		return agents.Type{}, s.kitErr
	}
	return s.kit.FindType(name)
}

// untrusted says what is left out for want of trust, if anything is.
func (s setting) untrusted() []string {
	if s.standing.Trusted() {
		return nil
	}
	shown := s.standing.New[:min(3, len(s.standing.New))]
	return []string{fmt.Sprintf("%d setting(s) in this repository's files are ignored until `coppice trust`, such as %.300s",
		len(s.standing.Grants), strings.Join(shown, "; "))}
}

// loadKit is load for commands that are about the kit.
func (c *Client) loadKit() (setting, error) {
	s, err := c.load(c.options.Flags)
	if err := cmp.Or(err, badInput(s.kitErr)); err != nil {
		return setting{}, err
	}
	for _, text := range append(s.untrusted(), s.kit.Warnings()...) {
		c.options.Warn(text)
	}
	return s, nil
}
