package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"coppice/agents/internal/files"
	"coppice/agents/internal/lsp"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/plugin"
	"coppice/agents/internal/rule"
	"coppice/agents/internal/tool"
)

var lspSpec = tool.Spec{
	Name: "LSP", Argument: "filePath", Rare: true,
	Description: "Asks a language server for definitions, references, types, symbols or callers. " +
		"It knows what a name means, where Grep only finds its text. Places come back as path:line:character.",
}

func (k *Kit) loadLanguageServers(plugins []plugin.Plugin) {
	for _, p := range plugins {
		for _, file := range p.LSPServers {
			configs, problems := lsp.Parse(file.JSON, p.Name, p.Dir)
			for _, problem := range problems {
				k.warnings = append(k.warnings, fmt.Sprintf("%s: %v", k.short(file.Source), problem))
			}
			for _, config := range configs {
				if k.admits(p.Repository, k.short(file.Source)+": "+config.Describe(k.sources.Root)) {
					k.languageServers = append(k.languageServers, config)
				}
			}
		}
	}
}

// languageSession confines servers as it does commands, since many build the code that they look at.
func (a *actor) languageSession(pool *lsp.Pool) *lsp.Session {
	workspace := tool.WithoutKeys(a.Workspace, a.Env)
	if a.Sandbox != nil {
		workspace = tool.Through(a.Workspace, a.Sandbox, a.Env)
	}
	return &lsp.Session{Pool: pool, Limit: a.Kit.sources.MaxLanguageServers, Workspace: workspace, Env: a.Env, Configs: a.Kit.languageServers}
}

func (a *actor) askLanguageServer(ctx context.Context, call Call, q lsp.Query) (out tool.Output, err error) {
	if a.languages.Limit == 0 {
		return out, errors.New("language servers are switched off, by lsp.max_servers; use Grep")
	}
	tree := files.NewTree(tool.WithoutKeys(a.Workspace, a.Env), tool.TermsOf(call).Screens)
	out.Text, err = a.languages.Ask(ctx, tree, q, func(config lsp.Config) error {
		if a.Sandbox != nil {
			return nil
		}
		verdict, err := a.guardWithin(ctx, serverStart(call.ID+"-server", config))
		out.Halt = verdict.Halt
		return cmp.Or(verdict.Halt, err)
	})
	return out, err
}

// diagnose returns what a language server finds after an edit. No edit makes a person wait or answer for it.
func (a *actor) diagnose(ctx context.Context, t *trial) []string {
	if _, offered := a.offered.Find(lspSpec.Name); t.Request.Effect != permission.WritesFiles || !offered || !a.languages.Serves(t.Request.Argument) {
		return nil
	}
	tree := files.NewTree(tool.WithoutKeys(a.Workspace, a.Env), t.policy.Screen(t.Request))
	report, err := a.languages.Diagnose(ctx, tree, t.Request.Argument, func(config lsp.Config) bool {
		asks := permission.Request{Tool: lspSpec.Name, Effect: permission.ReadsFiles, Argument: t.Request.Argument}
		return t.policy.Decide(asks).Decision == rule.Allow &&
			(a.Sandbox != nil || t.policy.Decide(serverStart("", config).Request).Decision == rule.Allow)
	})
	if err != nil && ctx.Err() == nil {
		a.note(ctx, "No diagnostics after edits: "+err.Error())
	}
	if report == "" {
		return nil
	}
	return []string{report}
}

// serverStart is a Bash call that runs nothing. Where there is no sandbox, a server starts only if that call could.
func serverStart(id string, config lsp.Config) tool.Use {
	words := config.Argv()
	for i, word := range words {
		if quoted, err := syntax.Quote(word, syntax.LangBash); err == nil { // it fails for a NUL, as starting will
			words[i] = quoted
		}
	}
	return bashUse(id, strings.Join(words, " "), func(context.Context, Call, string) (string, error) { return "", nil })
}
