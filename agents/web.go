package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/models"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/rule"
	"coppice/agents/internal/tool"
	"coppice/agents/internal/web"
)

// SearchEngine says who answers WebSearch. The zero value is the provider of the agent's model.
type SearchEngine = web.Engine

var (
	webFetchSpec = tool.Spec{
		Name: "WebFetch", Argument: "url", Concurrent: true, Rare: true,
		Description: "Fetches a web page as Markdown, or an image or a PDF. It runs no scripts and has no logins.",
	}
	webSearchSpec = tool.Spec{
		Name: "WebSearch", Concurrent: true, Rare: true,
		Description: "Searches the web, and returns titles and URLs. Read a page with WebFetch.",
	}
)

type webFetchInput struct {
	URL    string `json:"url"`
	Offset int    `json:"offset,omitempty" jsonschema:"The character to go on from, in a long page"`
	Pages  string `json:"pages,omitempty" jsonschema:"For a PDF, such as 1-5"`
}

func (a *actor) webTools() tool.Set {
	fetcher := &web.Fetcher{Launcher: tool.WithoutKeys(a.Workspace, a.Env), Env: a.Env}
	return tool.Set{
		tool.New(webFetchSpec, permission.Network, func(ctx context.Context, _ Call, in webFetchInput) (tool.Output, error) {
			page, err := fetcher.Fetch(ctx, fetchRules{a.policy(ctx), len(a.hooks()) > 0}, in.URL, in.Offset, in.Pages)
			return tool.Output{Text: page.Text, Media: page.Media}, err
		}),
		tool.New(webSearchSpec, permission.Network, func(ctx context.Context, _ Call, q web.Query) (out tool.Output, err error) {
			out.Text, out.Usage, err = a.Kit.sources.Search.Search(ctx, a.Env, q, a.searchingModel)
			return out, err
		}),
	}
}

// searchingModel has no fallback, and little patience: a search that fails is only a result.
func (a *actor) searchingModel() (chat.Model, error) {
	link, err := a.Kit.Models().link(cmp.Or(a.Model, a.Type.Model), a.Env)
	if a.Runner != nil || err != nil || link.Model.Provider.API == models.Chat {
		return nil, errors.New("this model's provider cannot search; the user can set search.engine to searxng or brave")
	}
	model := a.runtime.connect(link, a.report)
	model.Impatient = true
	return model, nil
}

// fetchRules implements web.Rules.
type fetchRules struct {
	policy permission.Policy
	// hooked says that a hook may want to judge each URL.
	hooked bool
}

func (r fetchRules) Follows(address string) error {
	switch verdict := r.policy.Decide(permission.Request{Tool: webFetchSpec.Name, Effect: permission.Network, Argument: address}); {
	case verdict.Decision == rule.Deny:
		return fmt.Errorf("the page redirects to %s, which is %w", address, refusal(verdict, ""))
	case verdict.Decision == rule.Ask || r.hooked:
		return fmt.Errorf("the page redirects to another host; to follow, call WebFetch with %s", address)
	}
	return nil
}

func (r fetchRules) Names(address string) bool {
	_, named := r.policy.Rules.Of(rule.Allow, webFetchSpec.Name).Find(func(allow rule.Rule) bool { return allow.NamesHost(address) })
	return named
}
