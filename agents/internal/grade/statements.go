package grade

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// maxUnrolled is the most items for which a loop is followed item by item.
const maxUnrolled = 200

func (g *grader) statements(s state, list []*syntax.Stmt) outcome {
	result := always(s)
	for _, stmt := range list {
		result = g.statement(result.either(), stmt)
	}
	return result
}

func (g *grader) statement(s state, stmt *syntax.Stmt) outcome {
	if !g.spend(0) {
		return always(s)
	}
	s.input = Unknown
	mayNotRun := false
	for _, r := range stmt.Redirs {
		mayNotRun = g.redirect(&s, r) || mayNotRun
	}
	result := g.command(s, stmt.Cmd)
	if mayNotRun {
		result.failed = result.failed.join(s)
	}
	switch {
	case stmt.Background:
		return always(s)
	case stmt.Negated:
		return outcome{result.failed, result.ok}
	}
	return result
}

func (g *grader) command(s state, command syntax.Command) outcome {
	switch c := command.(type) {
	case nil:
	case *syntax.CallExpr:
		return g.call(s, c)
	case *syntax.DeclClause:
		return g.run(s, g.declaration(s, c))
	case *syntax.BinaryCmd:
		return g.binary(s, c)
	case *syntax.Block:
		return g.statements(s, c.Stmts)
	case *syntax.Subshell:
		g.statements(s, c.Stmts)
	case *syntax.IfClause:
		return always(g.branches(s, c))
	case *syntax.CaseClause:
		return always(g.cases(s, c))
	case *syntax.WhileClause:
		return always(g.repeat(s, slices.Concat(c.Cond, c.Do)))
	case *syntax.ForClause:
		return always(g.loop(s, c))
	case *syntax.TestClause:
		g.test(s, c.X)
	case *syntax.ArithmCmd:
		g.arithmetic(s, c.X)
	case *syntax.TimeClause:
		if c.Stmt != nil {
			return g.statement(s, c.Stmt)
		}
	case *syntax.FuncDecl:
		g.function(s, c)
	default: // let and coproc
		g.doubt(source(c))
		g.within(s, c)
		g.lost = true
	}
	return always(s)
}

func (g *grader) binary(s state, c *syntax.BinaryCmd) outcome {
	first := g.statement(s, c.X)
	switch c.Op {
	case syntax.AndStmt:
		second := g.statement(first.ok, c.Y)
		return outcome{second.ok, second.failed.join(first.failed)}
	case syntax.OrStmt:
		second := g.statement(first.failed, c.Y)
		return outcome{second.ok.join(first.ok), second.failed}
	}
	g.statement(s, c.Y) // each side of a pipe has a shell of its own
	return always(s)
}

func (g *grader) branches(s state, c *syntax.IfClause) state {
	condition := g.statements(s, c.Cond)
	then := g.statements(condition.ok, c.Then).either()
	switch {
	case len(c.Cond) == 0: // an else
		return then
	case c.Else == nil:
		return then.join(condition.failed)
	}
	return then.join(g.branches(condition.failed, c.Else))
}

func (g *grader) cases(s state, c *syntax.CaseClause) state {
	g.text(s, c.Word)
	for _, item := range c.Items {
		for _, pattern := range item.Patterns {
			g.text(s, pattern)
		}
		s = s.join(g.statements(s, item.Stmts).either())
	}
	return s
}

func (g *grader) loop(s state, c *syntax.ForClause) state {
	each, isList := c.Loop.(*syntax.WordIter)
	if !isList || c.Select {
		g.doubt(source(c))
		g.within(s, c.Loop)
		g.lost = true
		return g.repeat(s, c.Do)
	}
	items := g.fields(s, each.Items...)
	if len(items) == 0 || len(items) > maxUnrolled || !allKnown(items) {
		return g.repeat(g.assign(s, each.Name.Value, Unknown), c.Do)
	}
	mark := len(g.jumps)
	for _, item := range items {
		s = g.statements(g.assign(s, each.Name.Value, item), c.Do).either().join(g.jumps[mark:]...)
		g.work += len(g.jumps) - mark
	}
	return s
}

// repeat follows a loop's body until another round would leave no less known.
func (g *grader) repeat(s state, body []*syntax.Stmt) state {
	for mark := len(g.jumps); ; {
		next, lost, at := s, g.lost, s
		for _, stmt := range body { // the loop may end after its condition, which is any of these
			at = g.statement(at, stmt).either()
			next = next.join(at)
		}
		if next = next.join(g.jumps[mark:]...); next.dir == s.dir && len(next.vars) == len(s.vars) && lost == g.lost {
			return next
		}
		s = next
	}
}

// function follows a body where it is declared. The declaration is in doubt, since it gives a name a new meaning.
func (g *grader) function(s state, c *syntax.FuncDecl) {
	if c.Name != nil {
		g.doubt(c.Name.Value + "()")
		g.functions = append(g.functions, c.Name.Value)
	}
	g.statement(s.child(), c.Body)
}
