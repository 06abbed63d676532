package orchestrator

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"coppice/agents"
	"coppice/configs"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/worker"
)

// lendModel gives the run's runner a model that was chosen along with it: by a flag or a variable, or in the same file.
// One from elsewhere was meant for the built-in loop.
func (s *setting) lendModel() {
	file := func(key string) string { return strings.TrimRight(s.origins.Of(key), ":0123456789") }
	from := file("model")
	if s.config.Runner == agents.BuiltinRunner || from != "--model" && from != "COPPICE_MODEL" && from != file("runner") {
		return
	}
	if _, known := s.runners.Known[s.config.Runner]; known {
		s.config.Runners = append(s.config.Runners, configs.Runner{Name: s.config.Runner, Model: s.config.Model})
	}
}

// findRunner returns the runner that a task and a type name, or else the run's. It is nil for the built-in loop.
func (s setting) findRunner(name, typeName string) (*agents.Runner, error) {
	if name == "" && typeName != "" {
		kind, _ := s.findType(typeName) // an unknown one is reported by itself
		name = kind.Runner
	}
	r, err := s.runners.Find(name)
	if err != nil && !s.standing.Trusted() {
		err = fmt.Errorf("%w (the runners in %s apply only after `coppice trust`)", err, configs.FileName)
	}
	return r, err
}

func (s setting) runnerOf(spec record.Spec) (*agents.Runner, error) {
	if spec.Coordinates {
		return s.findRunner(spec.Runner, "")
	}
	return s.findRunner(spec.Runner, cmp.Or(spec.Type, worker.DefaultType))
}

// onRunner reports whether another program drives the agent of a task in a file, and so judges its model's name.
func (s setting) onRunner(name, typeName string) (bool, error) {
	r, err := s.runnerOf(record.Spec{Runner: name, Type: typeName})
	return r != nil, err
}

// runnersOf returns the runners that specs start with.
func (s setting) runnersOf(specs []record.Spec) (runners []*agents.Runner, _ error) {
	for _, spec := range specs {
		if spec.Prompt == "" {
			continue
		}
		r, err := s.runnerOf(spec)
		if err != nil {
			return nil, err
		}
		if r != nil && !slices.ContainsFunc(runners, func(other *agents.Runner) bool { return other.Name == r.Name }) {
			runners = append(runners, r)
		}
	}
	return runners, nil
}

// checkRunners says which runner is unknown, or not installed.
func (s setting) checkRunners(specs []record.Spec, env []string) error {
	runners, err := s.runnersOf(specs)
	for _, r := range runners {
		if _, err := r.Locate(env); err != nil {
			return err
		}
	}
	return err
}

// runnerNotices tells of the runners that the rules cannot hold.
func (s setting) runnerNotices(specs []record.Spec) (notices []string) {
	runners, _ := s.runnersOf(specs) // checkRunners reports it
	for _, r := range runners {
		switch {
		case r.Kind == "command":
			notices = append(notices, "the runner "+r.Name+" works as you, outside the sandbox, the rules and the budget; its changes still pass the gate")
		case r.Unchecked():
			notices = append(notices, "the runner "+r.Name+" works under its own checks; the rules hold only for Coppice's tools and for what it asks about")
		}
	}
	return notices
}

// installedRunners lists those that could be used at once.
func (s setting) installedRunners(env []string) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(s.runners.Known)) {
		if r, err := s.runners.Find(name); err == nil {
			if _, err := r.Locate(env); err == nil {
				names = append(names, name)
			}
		}
	}
	return names
}

// withoutKey adds to a missing key how an installed program can do without one.
func (s setting) withoutKey(err error, env []string) error {
	if !errors.Is(err, agents.ErrNoKey) {
		return err
	}
	if advice := s.runnerAdvice(env); advice != "" {
		return fmt.Errorf("%w\n%s", err, advice)
	}
	return err
}

func (s setting) runnerAdvice(env []string) string {
	names := s.installedRunners(env)
	if len(names) == 0 {
		return ""
	}
	advice := fmt.Sprintf("%[1]s is installed, and works with your own login and no key: add `--runner %[1]s`, or put `runner: %[1]s` in %[2]s.",
		names[0], configs.UserFile(env))
	if len(names) > 1 {
		advice += " Also installed: " + strings.Join(names[1:], ", ") + "."
	}
	return advice
}

// RunnerAdvice says how to use an installed program, if a goal could not run for want of a key.
func (c *Client) RunnerAdvice() string {
	s, err := c.load(c.options.Flags)
	if err != nil || s.lacksKey(anyGoal, c.options.Env) == nil {
		return ""
	}
	return s.runnerAdvice(c.options.Env)
}

// checkRunner is doctor's check of the run's runner, and its list of the others.
func (c *Client) checkRunner() Check {
	s, err := c.load(c.options.Flags)
	if err != nil {
		return warning("runners", "the configuration does not say which there are", "correct it first")
	}
	if err := s.checkRunners(anyGoal, c.options.Env); err != nil {
		return problem("runners", err.Error(), "install it, or choose another `runner`")
	}
	installed := s.installedRunners(c.options.Env)
	for _, configured := range s.config.Runners {
		if err := s.checkRunners([]record.Spec{{Prompt: "any", Runner: configured.Name}}, c.options.Env); err != nil {
			return warning("runners", err.Error(), "mend that before a task names it")
		}
	}
	if len(installed) == 0 {
		return passed("runners", "agents use the built-in loop; no other runner is installed")
	}
	return passed("runners", fmt.Sprintf("agents use %s; installed, with logins not tried: %s", s.config.Runner, strings.Join(installed, ", ")))
}
