package engine

import (
	"context"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// vetSpawn is spawn for a caller that may have only a worker's rights. Such a child may run on any machine, so it
// is an agent in no looser mode than its parent's, or a model's change whose paths are read here.
func (e *Engine) vetSpawn(ctx context.Context, request protocol.SpawnRequest) (none protocol.SpawnReply, err error) {
	if asked := request.Spec; messaging.FromCluster(ctx) && asked.Spawn != nil {
		mode, err := e.modeOf(request.Parent)
		if err != nil {
			return none, err
		}
		asked.Spawn.Authority = asked.Spawn.Authority.Within(mode)
		request.Spec = record.Spec{
			ID: asked.ID, Type: asked.Type, Prompt: asked.Prompt, Model: asked.Model, Runner: asked.Runner,
			Subject: asked.Subject, Message: asked.Message, Spawn: asked.Spawn,
		}
		if asked.Given != nil {
			if request.Spec.Given, err = e.modelsChange(ctx, asked.Given.Change); err != nil {
				return none, err
			}
		}
	}
	return eventually(e, e.spawn)(ctx, request)
}

// vetChildren does the same for addChildren, whose commands are judged under the request's authority.
func (e *Engine) vetChildren(ctx context.Context, request protocol.ChildrenRequest) ([]string, error) {
	if messaging.FromCluster(ctx) {
		mode, err := e.modeOf(request.Parent)
		if err != nil {
			return nil, err
		}
		request.Authority = request.Authority.Within(mode)
		for i := range request.Specs {
			request.Specs[i].Judges, request.Specs[i].Flow = nil, record.Flow{}
		}
	}
	return eventually(e, e.addChildren)(ctx, request)
}

// modeOf returns the loosest permission mode that an attempt's agent can have.
func (e *Engine) modeOf(ref record.AttemptRef) (string, error) {
	return ask(e, func() (string, error) {
		switch t := e.leased(ref); {
		case t == nil:
			return "", errOldAttempt
		case t.spec.Prompt == "":
			return "", refusal("only an agent can have children")
		case t.spec.Spawn != nil:
			return t.spec.Spawn.Authority.Mode, nil
		case t.spec.Author != nil:
			return t.spec.Author.Authority.Mode, nil
		default:
			return t.run.config.PermissionMode, nil
		}
	})
}

func (e *Engine) modelsChange(ctx context.Context, change worktree.Change) (*record.Given, error) {
	change, err := e.resolveChange(ctx, change)
	if err != nil {
		return nil, err
	}
	paths, err := e.repo.ChangedPaths(ctx, change)
	return &record.Given{Change: change, ByModel: true, Paths: paths}, err
}

// resolveChange makes sure that a change from another machine names two commits of this clone.
func (e *Engine) resolveChange(ctx context.Context, change worktree.Change) (_ worktree.Change, err error) {
	if change.Commit, err = e.repo.Resolve(ctx, change.Commit); err == nil {
		change.Base, err = e.repo.Resolve(ctx, change.Base)
	}
	return change, err
}
