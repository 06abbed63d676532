package agents

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"coppice/agents/internal/catalog"
	"coppice/agents/internal/hook"
	"coppice/agents/internal/realpath"
	"coppice/agents/internal/rule"
	"coppice/agents/internal/skill"
)

// kitSkill is a skill with the rules and hooks that it brings, less what needs trust and lacks it.
type kitSkill struct {
	skill.Skill
	rules rule.Set
	hooks hook.Set
}

func (k *Kit) loadSkills(places catalog.Sources) {
	skills, problems := skill.Load(places)
	k.warnOf(problems)
	for _, s := range skills {
		if s.UserOnly { // no model can use it, so it needs no trust
			continue
		}
		loaded := kitSkill{Skill: s, rules: k.skillRules(s, rule.Deny, s.DisallowedTools), hooks: k.hooksIn(s.Hooks, s.Origin, false)}
		if len(s.AllowedTools) > 0 && k.admits(s.Repository, fmt.Sprintf("%s: allow %q once the skill is used", k.short(s.Source), s.AllowedTools)) {
			loaded.rules = append(loaded.rules, k.skillRules(s, rule.Allow, s.AllowedTools)...)
		}
		k.skills = append(k.skills, loaded)
		// A link in the repository must not open a folder elsewhere.
		if dir := filepath.Dir(s.Source); !s.Repository || realpath.Within(realpath.Resolve(dir), realpath.Resolve(k.sources.Root)) {
			k.open = append(k.open, dir)
		}
	}
	k.open = slices.Compact(k.open)
}

func (k *Kit) skillRules(s skill.Skill, decision string, texts []string) (rules rule.Set) {
	folders := strings.NewReplacer("${CLAUDE_SKILL_DIR}", filepath.Dir(s.Source), "${CLAUDE_PLUGIN_ROOT}", s.PluginDir)
	for _, text := range texts {
		r, err := rule.Parse(decision, folders.Replace(text), k.short(s.Source))
		if err != nil {
			k.warnings = append(k.warnings, fmt.Sprintf("%s: %q is ignored: %v", k.short(s.Source), text, err))
			continue
		}
		rules = append(rules, r)
	}
	return rules
}

func (k *Kit) plainSkills() []skill.Skill {
	skills := make([]skill.Skill, len(k.skills))
	for i, s := range k.skills {
		skills[i] = s.Skill
	}
	return skills
}

func (k *Kit) findSkill(name string) (kitSkill, error) {
	found, err := skill.Find(k.plainSkills(), name)
	if err != nil {
		return kitSkill{}, err
	}
	return k.skills[slices.IndexFunc(k.skills, func(s kitSkill) bool { return s.Name == found.Name })], nil
}
