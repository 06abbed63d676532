package permission

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"coppice/agents/internal/grade"
	"coppice/agents/internal/realpath"
	"coppice/agents/internal/rule"
)

// filesStoppedBy holds the files that a command names to the Read and Edit rules.
func (c commandCall) filesStoppedBy(rules rule.Set, decision string) (Verdict, bool) {
	reading, writing := c.terrain.pathRules(rules, decision, false), c.terrain.pathRules(rules, decision, true)
	for _, part := range c.parts {
		for _, file := range part.Files {
			applicable := reading
			if file.Use == grade.Writes {
				applicable = writing
			}
			if len(applicable.rules) == 0 || !grade.Known(file.Path) {
				continue
			}
			l := locate(file.Path)
			if found, ok := applicable.find(l); ok {
				return byRule(found, show(part.Text())+" uses "+l.named+", which matches the rule"), true
			}
			if file.Use != grade.ReadsTree {
				continue
			}
			if found, path := applicable.findBelow(l.real); path != "" {
				return byRule(found, show(part.Text())+" could read "+path+", which matches the rule; the Grep tool leaves such files out"), true
			}
		}
	}
	return Verdict{}, false
}

// findBelow returns the first path under dir that a rule matches, or "".
func (p pathRules) findBelow(dir string) (found rule.Rule, path string) {
	_ = filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error { // the command cannot read what this cannot
		var ok bool
		if found, ok = p.find(location{file, file}); ok {
			path = file
			return fs.SkipAll
		}
		if err == nil && entry.IsDir() && (entry.Name() == ".git" || file == "/proc") {
			return fs.SkipDir
		}
		return nil
	})
	return found, path
}

// reads judges what a part reads, given the verdict so far. A rule for the
// program excuses reading outside the worktree, but not reading what is hidden.
func (c commandCall) reads(part grade.Part, rules rule.Set, excused bool, verdict Verdict) (Verdict, bool) {
	excused = excused || c.policy.Mode == AcceptEdits
	for _, file := range part.Files {
		if file.Use == grade.Writes {
			continue
		}
		if !grade.Known(file.Path) {
			return c.policy.byMode(rule.Ask, "the files of "+show(part.Text())+" cannot be resolved"), false
		}
		l := locate(file.Path)
		isBelow := func(hidden string) bool { return realpath.Within(hidden, l.real) }
		if c.terrain.hides(l) || file.Use != grade.Reads && slices.ContainsFunc(c.terrain.hidden(), isBelow) {
			return c.policy.byMode(rule.Ask, show(part.Text())+" reaches paths that are hidden from agents"), false
		}
		if excused || c.terrain.isOpen(l) {
			continue
		}
		found, allowed := c.terrain.pathRules(rules, rule.Allow, false).find(l)
		if !allowed {
			return c.policy.byMode(rule.Ask, show(part.Text())+" reads outside the worktree"), false
		}
		if !c.leaving { // only a rule for a program lets a command out
			verdict = byRule(found, "it reads only what the rule allows")
		}
	}
	return verdict, true
}

// redirect judges a redirect as a file tool would be, given the verdict on the programs.
func (c commandCall) redirect(part grade.Part, rules rule.Set, programs Verdict) (Verdict, bool) {
	programs, ok := c.reads(part, rules, false, programs)
	if !ok {
		return programs, false
	}
	refusal := c.policy.byMode(rule.Ask, show(part.Text())+" writes a file")
	if part.Opaque || !grade.Known(part.Text()) || c.leaving && !part.ReadOnly {
		return refusal, false
	}
	for _, file := range part.Files {
		if file.Use != grade.Writes {
			continue
		}
		l := locate(file.Path)
		if !grade.Known(file.Path) || strings.Contains(strings.ToLower(l.real)+"/", "/.git/") && !c.terrain.isEditable(l) {
			return refusal, false
		}
		found, allowed := c.terrain.pathRules(rules, rule.Allow, true).find(l)
		switch editable := c.terrain.isEditable(l); {
		case allowed && (editable || !found.Bare()):
			programs = byRule(found, "it writes only what the rule allows")
		case !editable || c.policy.Mode != AcceptEdits || programs.Rule == "":
			return refusal, false
		}
	}
	return programs, true
}
