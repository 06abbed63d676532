package orchestrator

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"coppice/agents"
	"coppice/configs"
	"coppice/internal/proc"
	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/worker"
)

func (s setting) models() agents.Models { return authority.Models(s.config) }

// chooseModel lets the key that is set decide, for a user who has named no model.
func (s *setting) chooseModel(env []string) {
	if s.origins.Of("model") != "default" {
		return
	}
	if model, variable := s.models().DefaultFor(env); variable != "" {
		s.config.Model = model
		s.origins[slices.IndexFunc(s.origins, func(o configs.Origin) bool { return o.Key == "model" })] =
			configs.Origin{Key: "model", Value: model, Source: variable}
	}
}

// checkModel says when a name may be unknown only for want of trust.
func (s setting) checkModel(name string) error {
	return s.forWantOfTrust(s.models().CheckModel(name))
}

func (s setting) forWantOfTrust(err error) error {
	if err != nil && !s.standing.Trusted() {
		return fmt.Errorf("%w (the providers in %s apply only after `coppice trust`)", err, configs.FileName)
	}
	return err
}

// checkModelSettings leaves an untrusted file's names to checkKeys, so that commands can run meanwhile.
func (d *draft) checkModelSettings() error {
	if !d.standing.Trusted() {
		return nil
	}
	if r, err := d.runners.Find(""); err != nil || r != nil { // which judges the model's name by itself
		return d.blame("runner", err)
	}
	return cmp.Or(d.blame("model", d.checkModel("")), badInput(d.models().Check()))
}

// modelsOf returns the names of the models that specs start with.
func (s setting) modelsOf(specs []record.Spec) (names []string) {
	for _, spec := range specs {
		if r, err := s.runnerOf(spec); spec.Prompt == "" || r != nil || err != nil {
			continue
		}
		name := spec.Model
		if name == "" && !spec.Coordinates {
			kind, _ := s.findType(cmp.Or(spec.Type, worker.DefaultType)) // an unknown one is reported by itself
			name = kind.Model
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// checkKeys says what env lacks for the models that specs start with.
func (s setting) checkKeys(specs []record.Spec, env []string) error {
	for _, name := range s.modelsOf(specs) {
		if err := cmp.Or(s.checkModel(name), s.models().CheckKey(name, env)); err != nil {
			return err
		}
	}
	return nil
}

// lacksKey is checkKeys less the mistakes that no key would mend.
func (s setting) lacksKey(specs []record.Spec, env []string) error {
	if err := s.checkKeys(specs, env); errors.Is(err, agents.ErrNoKey) {
		return err
	}
	return nil
}

// modelNotices tells of a fallback that cannot take over, and of what the budget cannot count.
func (s setting) modelNotices(specs []record.Spec, env []string) (notices []string) {
	models, names := s.models(), s.modelsOf(specs)
	if fallback := s.config.FallbackModel; fallback != "" && len(names) > 0 {
		spare, _ := models.Describe(fallback)
		differs := func(name string) bool { full, _ := models.Describe(name); return full != spare }
		switch err := models.CheckKey(fallback, env); {
		case err != nil:
			notices = append(notices, "fallback_model cannot take over: "+s.forWantOfTrust(err).Error())
		case !slices.ContainsFunc(names, differs):
			notices = append(notices, fmt.Sprintf("fallback_model cannot take over: it means %s, the model in use; name another as PROVIDER/ID", spare))
		default:
			names = append(names, fallback)
		}
	}
	for _, name := range names {
		if full, priced := models.Describe(name); !priced && s.config.BudgetUSD > 0 {
			notices = append(notices, fmt.Sprintf("%s has no known price, so budget_usd cannot count it; give it one under `models`", full))
		}
	}
	return slices.Compact(notices)
}

// anyGoal stands for a run that is given no type and no model.
var anyGoal = []record.Spec{{Prompt: "any", Coordinates: true}}

// checkKey is doctor's check of the model that a goal would get.
func (c *Client) checkKey() Check {
	s, err := c.load(c.options.Flags)
	if err != nil {
		return warning("keys", "the configuration does not say which model needs one", "correct it first")
	}
	if err := s.checkKeys(anyGoal, c.options.Env); errors.Is(err, agents.ErrNoKey) {
		return warning("keys", err.Error(), strings.TrimSpace("export it to run goals and prompts; commands need no key. "+s.runnerAdvice(c.options.Env)))
	} else if err != nil {
		return warning("keys", err.Error(), "correct it to run goals and prompts; commands need no model")
	}
	if notices := s.modelNotices(anyGoal, c.options.Env); len(notices) > 0 {
		return warning("keys", strings.Join(notices, "; "), "")
	}
	if len(s.modelsOf(anyGoal)) == 0 {
		return passed("keys", "the runner "+s.config.Runner+" needs none of Coppice's")
	}
	full, _ := s.models().Describe("")
	return passed("keys", full+" has any key that it needs; it has not been tried")
}

// daemonEnv marks the configured keys, which a daemon is not to be started with.
func (c *Client) daemonEnv() []string { return proc.MarkKeys(c.options.Env, c.KeyVariables()) }

// KeyVariables names the variables that hold the keys of the configured providers.
func (c *Client) KeyVariables() []string {
	config, _ := c.place.Settings() // whatever needs the configuration reports its mistakes
	return config.KeyVariables()
}
