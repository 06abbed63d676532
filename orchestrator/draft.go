package orchestrator

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"coppice/configs"
	"coppice/internal/pathglob"
	"coppice/internal/sandbox"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// draft is a run being put together. Everything that can be wrong with it is
// found here, in the client, before a daemon hears of it.
type draft struct {
	*Client
	setting
	run record.Run
	// overrides holds, by flag, what flags and variables set, and inputs what the task file was given.
	overrides map[string][]string
	inputs    map[string]string
	// confinement is nil without a sandbox.
	confinement *worktree.Confinement
	// holdsModelsWork is set when a resumed run has a model's change that is only to be queued.
	holdsModelsWork bool
	specs           []record.Spec
	notices         []string
	// subject is equal for repeats of one request, which share a pull request.
	subject string
	// taskFile, if set, is read in place of the file on disk.
	taskFile []byte
}

func (c *Client) newDraft(kind record.Kind, timeout time.Duration) (*draft, error) {
	d := &draft{Client: c, run: record.Run{ID: newRunID(), Kind: kind, Started: time.Now(), Deadline: deadlineAfter(timeout)}}
	return d, d.configure(c.options.Flags)
}

func deadlineAfter(timeout time.Duration) time.Time {
	if timeout <= 0 {
		return time.Time{}
	}
	return time.Now().Add(timeout)
}

// newRunID starts with a letter, so that nothing reads it as a number.
func newRunID() string {
	for {
		if id := strings.ToLower(rand.Text()[:6]); id[0] >= 'a' {
			return id
		}
	}
}

func (d *draft) configure(flags *pflag.FlagSet) (err error) {
	if d.setting, err = d.load(flags); err != nil {
		return err
	}
	d.overrides = configs.Overrides(configs.Sources{Env: d.options.Env, Flags: flags})
	return d.checkModelSettings()
}

func (d *draft) settings() record.Settings {
	return record.Settings{Config: d.config, Flags: d.overrides, Inputs: d.inputs, Confine: d.confinement, Clone: d.home.Clone()}
}

// blame locates an error at the place that set a key.
func (d *draft) blame(key string, err error) error {
	if source := d.origins.Of(key); err != nil && source != "default" {
		err = fmt.Errorf("%s: %w", source, err)
	}
	return badInput(err)
}

// equip makes sure that specs' models can work, and tells of the limits that they work under.
func (d *draft) equip(ctx context.Context, specs []record.Spec) error {
	specs, err := d.withReviewers(specs)
	if err != nil {
		return err
	}
	if err := d.checkLabels(specs); err != nil {
		return err
	}
	d.notices = append(d.notices, d.untrusted()...)
	prompts := slices.ContainsFunc(specs, func(spec record.Spec) bool { return spec.Prompt != "" })
	if prompts {
		if err := cmp.Or(d.kitErr, d.leaveToWorkers(d.checkRunners(specs, d.options.Env)), d.withoutKey(d.leaveToWorkers(d.checkKeys(specs, d.options.Env)), d.options.Env),
			d.forWantOfTrust(d.models().Check())); err != nil {
			return badInput(err)
		}
		d.notices = slices.Concat(d.notices, d.kit.Warnings(), d.modelNotices(specs, d.options.Env), d.runnerNotices(specs))
	} else if d.kitErr != nil {
		d.notices = append(d.notices, "no hooks will run: "+d.kitErr.Error())
	}
	if d.holdsModelsWork || slices.ContainsFunc(specs, record.Spec.ByModel) {
		d.confine(ctx)
	}
	return nil
}

// confine decides once, for the whole run, whether there is a sandbox.
func (d *draft) confine(ctx context.Context) {
	if d.config.PermissionMode == "bypassPermissions" {
		d.notices = append(d.notices, "permissions are bypassed: models' commands and the gate run unconfined, as you")
		return
	}
	if hooks, _ := d.repo.HooksPath(ctx); hooks != "" { // if git cannot tell, it runs none either
		d.config.Protected = append(slices.Clone(d.config.Protected), pathglob.Literal(hooks))
	}
	if err := sandbox.Available(ctx, d.procs, d.options.Env); err != nil {
		d.notices = append(d.notices, "there is no sandbox, so models' commands that are not read-only will ask, and the gate runs unconfined: "+err.Error())
		return
	}
	d.confinement = d.place.Confinement(d.config.Sandbox)
	if !d.config.GateSandbox && d.config.Gate != "" {
		d.notices = append(d.notices, "gate_sandbox is off: the gate runs models' changes unconfined")
	}
}

func (d *draft) start(ctx context.Context) (string, error) {
	if err := d.checkCluster(ctx); err != nil {
		return "", err
	}
	request, err := d.startRequest(ctx)
	if err == nil {
		err = d.checkStrategy(ctx)
	}
	if err == nil {
		err = d.sendGiven(ctx, nil)
	}
	if err != nil {
		return "", err
	}
	// Once sent, the run may exist, and the caller needs its id to stop it.
	_, err = call(context.WithoutCancel(ctx), d.Client, protocol.Start, request)
	return d.run.ID, err
}

func (d *draft) startRequest(ctx context.Context) (none protocol.StartRequest, err error) {
	if err := d.equip(ctx, d.specs); err != nil {
		return none, err
	}
	if _, err := configs.StateDir(d.options.Env); err != nil {
		return none, badInput(err)
	}
	if d.config.Gate == "" {
		d.notices = append(d.notices, "no gate is set, so changes land untested")
	}
	d.run.Root = d.place.Root
	return protocol.StartRequest{Run: d.run, Settings: d.settings(), Specs: d.specs, Notices: d.notices, Env: d.options.Env}, ctx.Err()
}
