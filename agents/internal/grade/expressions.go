package grade

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"coppice/internal/lazy"
)

// value follows a substitution, and returns its text if that is certain.
func (g *grader) value(s state, part syntax.WordPart) string {
	switch p := part.(type) {
	case *syntax.ParamExp:
		return g.parameter(s, p)
	case *syntax.CmdSubst:
		if p.TempFile || p.ReplyVar { // these run in the shell itself
			g.unresolved(source(p))
		}
		g.statements(s, p.Stmts)
		return g.output(s, p.Stmts)
	case *syntax.ProcSubst:
		g.statements(s, p.Stmts)
		return pipePath
	case *syntax.ArithmExp:
		g.arithmetic(s, p.X)
	default: // an extended glob, in which the parser looks for no substitution
		g.unresolved(source(part))
	}
	return Unknown
}

// output knows $(pwd), and the $(cat <<'EOF') in which models pass a long text.
func (g *grader) output(s state, list []*syntax.Stmt) string {
	if len(list) != 1 || len(g.functions) > 0 || g.lost {
		return Unknown
	}
	call, ok := list[0].Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) != 1 || len(call.Assigns) > 0 {
		return Unknown
	}
	switch name, redirects := call.Args[0].Lit(), list[0].Redirs; {
	case name == "pwd" && len(redirects) == 0:
		return s.dir
	case name == "cat" && len(redirects) == 1:
		if r := redirects[0]; r.Op == syntax.Hdoc && r.N == nil && r.Hdoc != nil && r.Hdoc.Lit() != "" {
			return strings.TrimRight(g.document(s, r), "\n")
		}
	}
	return Unknown
}

// plainOperators only choose or trim text. The others assign, or evaluate a value as code.
var plainOperators = []syntax.ParExpOperator{
	syntax.AlternateUnset, syntax.AlternateUnsetOrNull, syntax.DefaultUnset, syntax.DefaultUnsetOrNull,
	syntax.ErrorUnset, syntax.ErrorUnsetOrNull, syntax.RemSmallSuffix, syntax.RemLargeSuffix,
	syntax.RemSmallPrefix, syntax.RemLargePrefix, syntax.UpperFirst, syntax.UpperAll, syntax.LowerFirst, syntax.LowerAll,
}

func (g *grader) parameter(s state, p *syntax.ParamExp) string {
	switch {
	case p.Param == nil || p.Excl || p.Exp != nil && !slices.Contains(plainOperators, p.Exp.Op):
		g.doubt(source(p))
		g.within(s, p)
		g.lost = true
	case p.Index == nil && p.Slice == nil && p.Repl == nil && p.Exp == nil && !p.Length:
		return g.variable(s, p.Param.Value)
	default:
		g.operands(s, p)
	}
	g.jumps = append(g.jumps, s)
	return Unknown
}

func (g *grader) operands(s state, p *syntax.ParamExp) {
	if index, ok := p.Index.(*syntax.Word); !ok || index.Lit() != "@" && index.Lit() != "*" {
		g.arithmetic(s, p.Index)
	}
	switch {
	case p.Slice != nil:
		g.arithmetic(s, p.Slice.Offset)
		g.arithmetic(s, p.Slice.Length)
	case p.Repl != nil:
		g.operand(s, p.Repl.Orig)
		g.operand(s, p.Repl.With)
	case p.Exp != nil:
		g.operand(s, p.Exp.Word)
	}
}

var hiddenCode = lazy.Regexp("`|[$<>]\\(|\\$[{\\[]")

// operand follows a word inside ${ } or [[ ]], where bash finds substitutions in what the parser takes for text.
func (g *grader) operand(s state, word *syntax.Word) string {
	if word == nil {
		return ""
	}
	if slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		switch p := part.(type) {
		case *syntax.Lit:
			return hiddenCode().MatchString(p.Value)
		case *syntax.SglQuoted:
			return hiddenCode().MatchString(p.Value) || p.Dollar && strings.Contains(p.Value, `\`)
		}
		return false
	}) {
		g.unresolved(source(word))
	}
	return g.text(s, word)
}

var number = lazy.Regexp(`^-?\d+$`)

// arithmetic doubts all but numbers: bash evaluates a variable's value, and runs what it finds in a subscript.
func (g *grader) arithmetic(s state, expr syntax.ArithmExpr) {
	switch e := expr.(type) {
	case nil:
		return
	case *syntax.BinaryArithm:
		if op := e.Op.String(); strings.HasSuffix(op, "=") && !among(op, "== != <= >=") {
			g.doubt("((", op, "))")
			g.lost = true
		}
		g.arithmetic(s, e.X)
		g.arithmetic(s, e.Y)
	case *syntax.UnaryArithm:
		if e.Op == syntax.Inc || e.Op == syntax.Dec {
			g.doubt("((", e.Op.String(), "))")
			g.lost = true
		}
		g.arithmetic(s, e.X)
	case *syntax.ParenArithm:
		g.arithmetic(s, e.X)
	case *syntax.Word:
		text := g.operand(s, e)
		if syntax.ValidName(text) {
			text = g.variable(s, text)
		}
		if hiddenCode().MatchString(text) {
			g.unresolved("((", source(e), "))")
		} else if !number().MatchString(text) && source(e) != "$?" {
			g.doubt("((", source(e), "))")
		}
		g.jumps = append(g.jumps, s)
	default:
		g.unresolved("((", Unknown, "))")
	}
}

func (g *grader) test(s state, expr syntax.TestExpr) {
	switch e := expr.(type) {
	case *syntax.BinaryTest:
		for _, side := range []syntax.TestExpr{e.X, e.Y} {
			if word, ok := side.(*syntax.Word); ok && among(e.Op.String(), "-eq -ne -lt -le -gt -ge") {
				g.arithmetic(s, word)
			} else {
				g.test(s, side)
			}
		}
	case *syntax.UnaryTest:
		if word, ok := e.X.(*syntax.Word); ok && (e.Op == syntax.TsVarSet || e.Op == syntax.TsRefVar) && !syntax.ValidName(word.Lit()) {
			g.unresolved("[[", e.Op.String(), source(word), "]]")
		}
		g.test(s, e.X)
	case *syntax.ParenTest:
		g.test(s, e.X)
	case *syntax.Word:
		g.operand(s, e)
	}
}

// within follows the statements and words inside a node that is itself in doubt.
func (g *grader) within(s state, outer syntax.Node) {
	syntax.Walk(outer, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Stmt:
			g.statement(s, n)
		case *syntax.Word:
			g.operand(s, n)
		default:
			return true
		}
		return false
	})
}
