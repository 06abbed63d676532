package orchestrator

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"coppice/agents"
	"coppice/configs"
	"coppice/internal/proc"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// draft is a run being put together. Everything that can be wrong with it is
// found here, in the client, before a daemon hears of it.
type draft struct {
	*Client
	run      record.Run
	settings record.Settings
	origins  configs.Origins
	specs    []record.Spec
	notices  []string
	// subject is equal for repeats of one request, which share a pull request.
	subject string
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
	if d.settings.Config, d.origins, err = d.loadConfig(flags); err != nil {
		return err
	}
	d.settings.Flags = map[string]string{}
	for _, origin := range d.origins {
		flag := flags.Lookup(flagOf(origin.Key))
		switch {
		case flag == nil:
		case flag.Changed:
			d.settings.Flags[flag.Name] = flag.Value.String()
		case strings.HasPrefix(origin.Source, "COPPICE_"):
			d.settings.Flags[flag.Name] = proc.Getenv(d.options.Env, origin.Source)
		}
	}
	return d.blame("model", agents.CheckModel(d.settings.Config.Model))
}

func flagOf(key string) string { return strings.ReplaceAll(key, "_", "-") }

// blame locates an error at the place that set a key.
func (d *draft) blame(key string, err error) error {
	if source := d.origins.Of(key); err != nil && source != "default" {
		err = fmt.Errorf("%s: %w", source, err)
	}
	return badInput(err)
}

// checkKey refuses tasks that need a model when there is no key for one.
func (d *draft) checkKey(specs []record.Spec) error {
	if slices.ContainsFunc(specs, func(spec record.Spec) bool { return spec.Prompt != "" }) {
		return badInput(agents.CheckKey(d.options.Env))
	}
	return nil
}

func (d *draft) start(ctx context.Context) (string, error) {
	if err := d.checkKey(d.specs); err != nil {
		return "", err
	}
	if _, err := configs.StateDir(d.options.Env); err != nil {
		return "", badInput(err)
	}
	if d.settings.Config.Gate == "" {
		d.notices = append(d.notices, "no gate is set, so changes land untested")
	}
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	// Once sent, the run may exist, and the caller needs its id to stop it.
	_, err := call(context.WithoutCancel(ctx), d.Client, protocol.Start, protocol.StartRequest{
		Run: d.run, Settings: d.settings, Specs: d.specs, Notices: d.notices, Env: d.options.Env,
	})
	return d.run.ID, err
}
