package engine

import (
	"cmp"
	"fmt"
	"strings"

	"coppice/orchestrator/internal/forge"
	"coppice/orchestrator/internal/record"
)

// publish pushes the run's branch and opens or updates its pull request.
func (e *Engine) publish(r *run, then func()) {
	repo, env, remote, request := r.repo, r.env, cmp.Or(r.config.Remote, "origin"), describe(r)
	push := func() (string, error) {
		host, err := forge.ForRemote(e.ctx, repo, remote, env, e.procs)
		if err != nil {
			return "", err
		}
		if err := repo.Push(e.ctx, remote, request.Head); err != nil {
			return "", err
		}
		return host.Publish(e.ctx, request)
	}
	e.background(func() func() {
		url, err := push()
		return func() {
			r.PullRequest = cmp.Or(url, r.PullRequest)
			for _, t := range r.tasks {
				if err != nil && t.onOwnBranch() {
					t.Status, t.Reason, t.Detail = record.Failed, record.ReasonRemote, "no pull request has it yet: "+err.Error()
					e.changed(t)
				}
			}
			then()
		}
	})
}

// describe writes a pull request from what the run did.
func describe(r *run) forge.PullRequest {
	var body strings.Builder
	var kept, left []string
	title := r.Title
	for _, t := range r.tasks {
		subject, _, _ := strings.Cut(t.Message, "\n")
		switch {
		case t.onOwnBranch():
			kept = append(kept, fmt.Sprintf("- %s (%.10s)", subject, t.Commit))
			if r.Landings == 1 {
				title = subject
			}
		case !t.Status.Good() && !t.Dropped && !t.serves():
			left = append(left, strings.TrimSpace(fmt.Sprintf("- %s: %s %s", t.spec.ID, t.Status, t.Reason)))
		}
	}
	if first := r.tasks[0]; r.Kind == record.FromGoal {
		title = r.Title
		fmt.Fprintf(&body, "## Goal\n\n%s\n\n## Result\n\n%s\n\n", first.spec.Prompt, first.Result)
	}
	fmt.Fprintf(&body, "## Changes\n\n%s\n\n", strings.Join(kept, "\n"))
	if len(left) > 0 {
		fmt.Fprintf(&body, "## Not included\n\n%s\n\n", strings.Join(left, "\n"))
	}
	if r.config.Gate == "" {
		fmt.Fprintf(&body, "Coppice run `%s` had no gate: these changes are untested.\n", r.ID)
	} else {
		fmt.Fprintf(&body, "In Coppice run `%s`, this branch passed:\n\n```sh\n%s\n```\n", r.ID, strings.TrimSpace(r.config.Gate))
	}
	return forge.PullRequest{Head: r.Landing.Branch, Base: r.Target, Title: title, Body: body.String()}
}
