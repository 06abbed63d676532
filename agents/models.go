package agents

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/claude"
	"coppice/agents/internal/gpt"
	"coppice/agents/internal/models"
	"coppice/agents/internal/retry"
	"coppice/agents/internal/wire"
)

type (
	// Models says which models there are, and which is the run's. The zero value knows Anthropic's and OpenAI's.
	Models models.Settings
	// Provider is a server of models. Its API is messages, responses or chat.
	Provider = models.Provider
	// ModelSpec corrects what is known of a model.
	ModelSpec = models.Spec
	// Price is in US dollars for a million tokens.
	Price = models.Price
)

// ErrNoKey is the error for a key that is not set.
var ErrNoKey = models.ErrNoKey

// Models returns those that the kit was loaded with.
func (k *Kit) Models() Models { return k.sources.Models }

// Check finds a mistake in the aliases, the specs or the fallback.
func (m Models) Check() error { return models.Settings(m).Check() }

// CheckModel accepts an alias, an id or provider/id. Here and below, the empty name is the run's model.
func (m Models) CheckModel(name string) error {
	_, err := models.Settings(m).Resolve(name)
	return err
}

// CheckKey also names the variable that env lacks, or has wrong, to reach the model.
func (m Models) CheckKey(name string, env []string) error {
	_, err := m.link(name, env)
	return err
}

// Describe returns a model as provider/id, and whether its price is known.
func (m Models) Describe(name string) (full string, priced bool) {
	model, err := models.Settings(m).Resolve(name)
	if err != nil {
		return name, false
	}
	return model.Provider.Name + "/" + model.ID, !model.Priced(Usage{InputTokens: 1}).Unpriced
}

// ForChild returns the name to give a child, so that haiku and its like stay with the parent's provider.
func (m Models) ForChild(parent, name string) string {
	inRun, _ := m.Describe(name)
	m.Default, _ = m.Describe(parent)
	if beside, _ := m.Describe(name); beside != inRun {
		return beside
	}
	return name
}

// DefaultFor returns the model for a user who has named none, and the variable that decided if one did.
func (m Models) DefaultFor(env []string) (model, variable string) {
	return models.Settings(m).DefaultFor(env)
}

func (m Models) link(name string, env []string) (wire.Link, error) {
	model, err := models.Settings(m).Resolve(name)
	if err != nil {
		return wire.Link{}, err
	}
	endpoint, err := model.Provider.Endpoint(env)
	if err != nil {
		return wire.Link{}, fmt.Errorf("%w for the model %s", err, model.Name())
	}
	return wire.Link{Model: model, Endpoint: endpoint}, nil
}

// model returns the agent's model, with its fallback if there is one that can be reached.
func (r *Runtime) model(a *actor) (chat.Model, error) {
	known, name := a.Kit.Models(), cmp.Or(a.Model, a.Type.Model)
	link, err := known.link(name, a.Env)
	if err != nil {
		return nil, &ModelError{Model: cmp.Or(name, known.Default, "sonnet"), Message: err.Error()}
	}
	first := r.connect(link, a.report)
	spare, err := known.link(known.Fallback, a.Env)
	if known.Fallback == "" || err != nil || spare.ID() == link.ID() {
		return first, nil // the user was told at the start of one that cannot be reached
	}
	first.Impatient = true
	return &retry.Fallback{
		Model: first, Spare: r.connect(spare, a.report), Conversation: a.past.Request,
		Note: func(ctx context.Context, text string) { a.note(ctx, text) },
	}, nil
}

// Anthropic's API sends pings. Others are silent while a model reasons, or reads a prompt on a CPU.
const stallWithPings, stallWithout = 3 * time.Minute, 10 * time.Minute

func (r *Runtime) connect(link wire.Link, report func(activity string)) retry.Model {
	link.Client, link.StallAfter = r.client, cmp.Or(r.stallAfter, link.Model.Provider.Timeout, stallWithout)
	m := retry.Model{Limiter: r.limiter(link.Endpoint.URL), Report: report}
	switch link.Model.Provider.API {
	case models.Messages:
		link.StallAfter = cmp.Or(r.stallAfter, link.Model.Provider.Timeout, stallWithPings)
		m.Model = claude.New(link)
	case models.Responses:
		m.Model = gpt.NewResponses(link)
	default:
		m.Model = gpt.NewCompletions(link)
	}
	return m
}
