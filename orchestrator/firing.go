package orchestrator

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"coppice/agents"
	"coppice/configs"
	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/jobs"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// draftFiring is the daemon's jobs.Drafter.
func (c *Client) draftFiring(ctx context.Context, f jobs.Firing) (protocol.StartRequest, error) {
	d, err := c.draftJob(ctx, f)
	if err != nil {
		return protocol.StartRequest{}, err
	}
	if err := d.lacksKey(d.specs, f.Env); err != nil && d.config.NATS.URL == "" { // on a cluster, a worker may have it
		return protocol.StartRequest{}, jobs.MissingKey(err)
	}
	request, err := d.startRequest(ctx)
	if !f.Job.Declared {
		request.Settings.Clone = f.Job.Clone
	}
	return request, err
}

// jobsPlace has the main checkout, since a job outlives any linked one.
func (c *Client) jobsPlace(env []string) authority.Place {
	place := authority.Place{Root: c.mainCheckout(), CommonDir: c.repo.CommonDir(), Env: env}
	if place.Root == place.CommonDir {
		place.Root = ""
	}
	return place
}

// draftJob drafts a firing as the command that made its job would have, but on the default branch.
func (c *Client) draftJob(ctx context.Context, f jobs.Firing) (*draft, error) {
	job := f.Job
	request := Request{Goal: job.Goal, Agent: job.Agent, File: job.File, Recipe: job.Recipe, Inputs: job.Inputs, Review: job.Review}
	flags, err := flagsOf(job.Flags)
	if err := cmp.Or(err, badInput(request.check())); err != nil {
		return nil, err
	}
	env := configs.WithoutOverrides(f.Env) // they are of whichever shell started the daemon
	branch, _ := flags.GetString("target") // AddFlags defines it
	if branch == "" {
		if branch, err = f.Repo.DefaultBranch(ctx); err != nil {
			return nil, err
		}
	}
	firer := &Client{
		options: Options{Dir: c.mainCheckout(), Env: env, Flags: flags, Warn: c.options.Warn},
		procs:   f.Procs, repo: f.Repo, home: c.home, place: jobs.PlaceOn(ctx, f.Repo, c.jobsPlace(env), branch),
	}
	d, err := firer.newDraft(record.FromGoal, job.Timeout)
	if err != nil {
		return nil, err
	}
	d.describe(request)
	d.run.ID, d.run.Job, d.run.Unattended, d.subject = f.Run, job.Name, job.Unattended, "job\x00"+job.Name
	if err := d.aimFiring(ctx, branch); err != nil {
		return nil, err
	}
	if err := d.findTaskFile(ctx, job); err != nil {
		return nil, err
	}
	if err := d.fill(ctx, request); err != nil {
		return nil, err
	}
	if job.Author != nil {
		d.limitTo(*job.Author)
	}
	return d, nil
}

// aimFiring is aim with another default than the current branch. An upstream is fetched even if nothing is to be pushed there.
func (d *draft) aimFiring(ctx context.Context, branch string) (err error) {
	config := &d.config
	if config.Target = cmp.Or(config.Target, branch); config.Target == "" {
		return badInput(errors.New("the repository's default branch is not known; name a branch with --target"))
	}
	upstream, follows := d.upstream(ctx, config.Target)
	if !follows {
		return d.aim(ctx, false)
	}
	if err := d.repo.Fetch(ctx, upstream); err != nil {
		d.notices = append(d.notices, "the run starts from the last known tip: "+err.Error())
	}
	switch behind, name, _ := d.repo.Behind(ctx, config.Target); { // if git cannot tell, the local tip serves
	case behind == 0:
	case config.Land == configs.LandBranch:
		d.run.Target, d.run.Landing = config.Target, worktree.Target{Branch: d.ownBranch()}
		d.run.Origin, err = d.repo.Tip(ctx, upstream)
		return err
	default: // pulling would move the target to a commit that no gate has passed
		d.notices = append(d.notices, fmt.Sprintf("%s is %d commit(s) behind %s; pull, or give the job --remote or --land pr", config.Target, behind, name))
	}
	return d.aim(ctx, false)
}

// upstream returns what a branch follows, unless the configuration names a remote.
func (d *draft) upstream(ctx context.Context, branch string) (upstream worktree.Target, follows bool) {
	if d.remote() != "" {
		return upstream, false
	}
	_, name, _ := d.repo.Behind(ctx, branch) // aim reports a branch that git cannot read
	upstream.Remote, upstream.Branch, follows = strings.Cut(name, "/")
	if follows {
		_, err := d.repo.RemoteURL(ctx, upstream.Remote) // it may follow a local branch
		follows = err == nil
	}
	return upstream, follows
}

// findTaskFile prefers the target's version of a job's file to the one on disk,
// which comes and goes with the branch that is checked out.
func (d *draft) findTaskFile(ctx context.Context, job record.Job) (err error) {
	if job.Path == "" {
		return nil
	}
	tip := d.run.Origin
	if d.run.PullRequest != "" { // whoever can push to it must not choose what runs here
		if tip, err = d.repo.Tip(ctx, worktree.Target{Branch: d.run.Target, Remote: d.remote()}); err != nil {
			return err
		}
	}
	committed, err := d.repo.ReadFile(ctx, tip, job.Path)
	if errors.Is(err, worktree.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	plain := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r"), nil) }
	if onDisk, err := d.readTaskFile(job.File); err == nil && !bytes.Equal(plain(onDisk), plain(committed)) {
		d.notices = append(d.notices, fmt.Sprintf("the job reads %s as it is committed on %s, not as it is in your checkout", job.Path, d.run.Target))
	}
	d.taskFile = append([]byte{}, committed...)
	return nil
}

// limitTo gives a firing the stricter of its author's mode and today's.
func (d *draft) limitTo(author record.Author) {
	today := agents.NewAuthority(d.config.PermissionMode, false)
	author.Authority = author.Authority.Within(today.Mode)
	author.Authority.Planning = today.Planning
	d.config.PermissionMode = author.Authority.Mode
	d.run.Author = &author
	for i := range d.specs {
		d.specs[i].Author, d.specs[i].Runner = &author, cmp.Or(author.Runner, d.specs[i].Runner)
	}
}
