package permission

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"coppice/agents/internal/realpath"
	"coppice/agents/internal/rule"
)

// Places are the folders that paths are judged by.
type Places struct {
	// Worktree is the project's root for the agent. Deny and ask rules hold in the user's Checkout too.
	Worktree, Checkout, Home string
	// Own folders are the agent's beside its worktree, and may be read even if they lie in a Hidden one.
	Own []string
	// Open folders may be read unasked, but for what is Hidden in them.
	Open   []string
	Hidden []string

	// real holds where Worktree, and then each of Own, leads, if that is known.
	real []string
}

// Settled returns the places with the agent's own folders resolved, once for all of its calls.
func (p Places) Settled() Places {
	if p.real == nil {
		p.real = append([]string{realpath.Resolve(p.Worktree)}, realpath.All(p.Own...)...)
	}
	return p
}

// terrain is Places with links resolved.
type terrain struct {
	Places
	realWorktree string
	own          []string
	// open and hidden are many, and most calls need neither.
	open, hidden func() []string
}

func (p Places) resolve() terrain {
	p = p.Settled()
	own := p.real
	if p.Worktree == "" { // which would lead to the root
		own = own[1:]
	}
	return terrain{
		Places: p, realWorktree: p.real[0], own: own,
		open:   sync.OnceValue(func() []string { return realpath.All(p.Open...) }),
		hidden: sync.OnceValue(func() []string { return append(realpath.All(p.Hidden...), "/proc") }), // it shows the environment of this process
	}
}

// location is a file by the name it was given, and by where that leads.
type location struct{ named, real string }

func locate(path string) location { return location{filepath.Clean(path), realpath.Resolve(path)} }

func (t terrain) hides(l location) bool {
	return !realpath.Within(l.real, t.own...) && realpath.Within(l.real, t.hidden()...)
}

func (t terrain) isOpen(l location) bool {
	return realpath.Within(l.real, t.own...) || realpath.Within(l.real, t.open()...)
}

// isEditable reports whether a file is in the worktree and not git's.
func (t terrain) isEditable(l location) bool {
	name, ok := realpath.Below(t.realWorktree, l.real)
	return ok && !slices.Contains(strings.Split(strings.ToLower(name), "/"), ".git")
}

// pathRules are the Read and Edit rules of one decision.
type pathRules struct {
	terrain terrain
	rules   []rule.Path
}

// pathRules returns the rules that bear on reading, or on writing. What may be
// edited may be read, and what may not be read may not be edited.
func (t terrain) pathRules(rules rule.Set, decision string, writing bool) pathRules {
	tools, roots := []string{"Read"}, []string{t.Worktree, t.Checkout}
	switch {
	case decision == rule.Allow && !writing, decision == rule.Deny && writing:
		tools = []string{"Read", "Edit"}
	case writing:
		tools = []string{"Edit"}
	}
	if decision == rule.Allow {
		roots = roots[:1]
	}
	found := pathRules{terrain: t}
	for _, r := range rules.Of(decision, tools...) {
		// A type that lacks the Edit tool has not thereby lost redirects.
		if r.Source != typeSource || !r.Bare() {
			found.rules = append(found.rules, r.Anchor(t.Home, roots...))
		}
	}
	return found
}

// find needs both names of a file to match an allow rule, and either to match another.
func (p pathRules) find(l location) (rule.Rule, bool) {
	for _, r := range p.rules {
		named, target := p.matches(r, l.named), p.matches(r, l.real)
		if named && target || r.Decision != rule.Allow && (named || target) {
			return r.Rule, true
		}
	}
	return rule.Rule{}, false
}

// matches lets a rule that names the checkout's copy of a file hold for the worktree's.
func (p pathRules) matches(r rule.Path, path string) bool {
	name, inWorktree := realpath.Below(p.terrain.realWorktree, path)
	return r.Matches(path) || inWorktree && p.terrain.Checkout != "" && r.Matches(filepath.Join(p.terrain.Checkout, name))
}

// fileCall is a call of a file tool.
type fileCall struct {
	policy  Policy
	terrain terrain
	tool    string
	writing bool
	location
}

func (p Policy) file(r Request) fileCall {
	path := filepath.Clean(r.Argument)
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.Places.Worktree, path)
	}
	return fileCall{p, p.Places.resolve(), r.Tool, r.Effect == WritesFiles, locate(path)}
}

func (c fileCall) stoppedBy(rules rule.Set, decision string) (Verdict, bool) {
	found, ok := c.terrain.pathRules(rules, decision, c.writing).find(c.location)
	return byRule(found, c.named+" matches the rule"), ok
}

func (c fileCall) coveredBy(rules rule.Set) (Verdict, bool) {
	if found, ok := rules.Of(rule.Allow, c.tool).Find(rule.Rule.Bare); ok {
		return byRule(found, "the tool is allowed"), true
	}
	return c.stoppedBy(rules, rule.Allow)
}

func (c fileCall) barred() (Verdict, bool) {
	switch {
	case c.writing && !c.terrain.isEditable(c.location):
		why := c.named + " is outside your working folder, " + c.terrain.Worktree + ", or belongs to git, and cannot be changed"
		return Verdict{Decision: rule.Deny, Source: "the worktree", Why: why}, true
	case c.policy.Mode != Bypass && c.terrain.hides(c.location):
		return Verdict{Decision: rule.Deny, Source: "hidden paths", Why: c.named + " is hidden from agents"}, true
	}
	return Verdict{}, false
}

func (c fileCall) unruled() Verdict {
	switch {
	case !c.writing && c.terrain.isOpen(c.location):
		return c.policy.byMode(rule.Allow, "it reads in the agent's folders")
	case c.policy.Mode == AcceptEdits || c.policy.Mode == Bypass:
		return c.policy.byMode(rule.Allow, "the mode allows reading, and edits in the worktree")
	case c.writing:
		return c.policy.byMode(rule.Ask, "it changes a file")
	}
	return c.policy.byMode(rule.Ask, "it reads outside the worktree")
}

func (c fileCall) writes() bool { return c.writing }

func (c fileCall) suggestion() string {
	if c.writing {
		return rule.ForPath("Edit", c.terrain.realWorktree, c.real)
	}
	return rule.ForPath("Read", c.terrain.realWorktree, c.real)
}

// Screen returns the test for files that an allowed call must not show. It takes
// a file's name, and where that leads.
func (p Policy) Screen(r Request) func(named, target string) bool {
	c := p.file(r)
	denied, asked := c.terrain.pathRules(p.rules(), rule.Deny, false), c.terrain.pathRules(p.rules(), rule.Ask, false)
	if _, wasAsked := asked.find(c.location); wasAsked || c.writing {
		asked.rules = nil
	}
	return func(named, target string) bool {
		l := location{named, target}
		_, isDenied := denied.find(l)
		_, needsAsking := asked.find(l)
		return isDenied || needsAsking || p.Mode != Bypass && c.terrain.hides(l)
	}
}
