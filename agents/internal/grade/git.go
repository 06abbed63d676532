package grade

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"coppice/agents/internal/realpath"
	"coppice/internal/lazy"
	"coppice/internal/proc"
)

// gitCall is a call of git, read up to its subcommand.
type gitCall struct {
	state
	typed []string
	// rest is the subcommand and its arguments.
	rest []string
	// aliases are those that -c defines.
	aliases map[string]string
	// odd says that an option may have changed what any subcommand runs.
	odd bool
}

const (
	plainGitOptions = `-P --no-pager --no-optional-locks --no-replace-objects --no-advice
		--literal-pathspecs --glob-pathspecs --noglob-pathspecs --icase-pathspecs`
	plainGitSettings = `core.quotepath core.abbrev core.pager=cat core.pager= user.name user.email advice.detachedhead
		diff.renames diff.noprefix diff.algorithm log.date log.decorate`
)

// options reads git's own options off the front of words.
func (c gitCall) options(words []string) gitCall {
	for len(words) > 0 && strings.HasPrefix(words[0], "-") && !among(words[0], "--version --help -v -h") {
		name, value := words[0], ""
		if words = words[1:]; among(name, "-C -c --git-dir --work-tree --namespace --config-env --super-prefix --attr-source") && len(words) > 0 {
			value, words = words[0], words[1:]
		}
		switch name {
		case "-C":
			c.dir = c.path(value)
		case "-c":
			c.configure(value)
		default:
			c.odd = c.odd || !among(name, plainGitOptions)
		}
	}
	c.rest = words
	return c
}

func (c *gitCall) configure(setting string) {
	key, value, _ := strings.Cut(setting, "=")
	key = strings.ToLower(key)
	if name, ok := strings.CutPrefix(key, "alias."); ok {
		c.aliases = maps.Clone(c.aliases)
		c.aliases[name] = value
	}
	plain := strings.HasPrefix(key, "color.") || among(key, plainGitSettings) || among(key+"="+value, plainGitSettings)
	c.odd = c.odd || !plain || !Known(setting)
}

func (g *grader) git(s state, words []string) {
	c := gitCall{state: s, typed: words, aliases: map[string]string{}}.options(words[1:])
	var spellings []string
	for len(c.rest) > 0 && !among(c.rest[0], gitCommands) { // git ignores an alias that has a command's name
		spellings = append(spellings, "git "+strings.Join(c.rest, " "))
		alias, defined := c.aliases[strings.ToLower(c.rest[0])]
		if g.reconfigured || c.odd && !defined || !Known(c.rest[0]+c.dir) || len(spellings) > maxDepth {
			g.add(s, Part{Words: words, Spellings: append(spellings, "git "+Unknown), Opaque: true})
			return
		}
		if !defined && g.Alias != nil && g.spend(aliasWork) {
			alias = g.Alias(c.dir, c.rest[0])
		}
		if alias == "" {
			break
		}
		if strings.HasPrefix(alias, "!") {
			g.shellAlias(c, alias, spellings)
			return
		}
		c = c.options(slices.Concat(aliasWords(alias), c.rest[1:]))
	}
	g.subcommand(c, spellings)
}

var (
	aliasWord  = lazy.Regexp(`(?:[^\s'"]|'[^']*'|"[^"]*")+`)
	aliasQuote = lazy.Regexp(`'([^']*)'|"([^"]*)"`)
)

// aliasWords splits an alias that is not for the shell. Git knows quotes there, and expands nothing.
func aliasWords(alias string) []string {
	if strings.Contains(alias, `\`) {
		return []string{Unknown}
	}
	words := aliasWord().FindAllString(alias, -1)
	for i, word := range words {
		words[i] = aliasQuote().ReplaceAllString(word, "$1$2")
	}
	return words
}

// shellAlias follows an alias that git gives to sh, at the top of the repository.
func (g *grader) shellAlias(c gitCall, alias string, spellings []string) {
	g.add(c.state, Part{Words: c.typed, Spellings: spellings, Opaque: c.odd || !g.ownRepository(c.dir)})
	code := []string{alias[len("!"):]}
	for _, arg := range c.rest[1:] {
		code = append(code, proc.Quote(arg))
	}
	at := c.child()
	if at.dir = Unknown; g.ownRepository(c.dir) {
		at.dir = g.Root
	}
	g.script(at, strings.Join(code, " "), syntax.LangBash)
}

func (g *grader) subcommand(c gitCall, spellings []string) {
	plain := slices.Concat([]string{"git"}, c.rest)
	part := Part{Words: plain, Spellings: spellings, Opaque: c.odd || !g.ownRepository(c.dir)}
	if typed := strings.Join(c.typed, " "); part.Opaque {
		part.Words, part.Spellings = c.typed, append(part.Spellings, strings.Join(plain, " "))
	} else if len(spellings) == 0 && allKnown(c.typed) {
		part.Typed = typed
	} else {
		part.Spellings = append(part.Spellings, typed)
	}
	if len(c.rest) == 0 {
		g.add(c.state, part)
		return
	}
	name, args := c.rest[0], c.rest[1:]
	reads := gitReads(name, args)
	part.Opaque = part.Opaque || gitExecutes(name, args) || reads && g.Reconfigured != nil && g.Reconfigured()
	part.ReadOnly = reads && !part.Opaque
	part.Files = gitFiles(c.state, name, args)
	g.reconfigured = g.reconfigured || name == "config" && !reads
	g.guarded(c.state, part)
	g.gitRuns(c.state, name, args)
}

// gitRuns follows the commands that a subcommand is given to run.
func (g *grader) gitRuns(s state, name string, args []string) {
	s.dir = Unknown
	switch each := slices.Index(args, "foreach"); {
	case name == "rebase":
		for _, code := range (grammar{valued: "-x --exec --exe --ex"}).parse(args).values("-x --exec") {
			g.script(s.child(), code, syntax.LangBash)
		}
	case name == "bisect" && len(args) > 0 && args[0] == "run":
		g.run(s, args[1:])
	case name == "submodule" && each >= 0:
		g.script(s.child(), strings.Join(grammar{ordered: true}.parse(args[each+1:]).operands, " "), syntax.LangBash)
	}
}

// ownRepository reports whether git in dir finds the worktree's repository. Any other has
// settings that a model may have written, and settings can make any subcommand run a program.
func (g *grader) ownRepository(dir string) bool {
	if !Known(dir) || g.Root == "" {
		return false
	}
	root := realpath.Resolve(g.Root)
	below, ok := realpath.Below(root, realpath.Resolve(dir))
	for ; ok && below != "" && below != "."; below = filepath.Dir(below) {
		for _, sign := range []string{".git", "HEAD"} {
			if _, err := os.Lstat(filepath.Join(root, below, sign)); err == nil {
				return false
			}
		}
	}
	return ok
}
