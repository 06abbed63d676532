package authority

import (
	"cmp"
	"context"
	"slices"

	"coppice/configs"
	"coppice/internal/proc"
	"coppice/messaging"
	"coppice/orchestrator/internal/keys"
)

// Access returns the way to the project's outside server. Its URL is "" if there is none.
func (p Place) Access(config configs.Config) messaging.Access {
	n := config.NATS
	files := p.Expand([]string{n.Credentials, n.NKey, n.TokenFile, n.TLS.CA, n.TLS.Cert, n.TLS.Key})
	return messaging.Access{
		URL: n.URL, Project: config.Project, Replicas: n.Replicas,
		Credentials: files[0], NKey: files[1], Token: files[2], CA: files[3], Cert: files[4], Key: files[5],
	}
}

// WithKeys returns the place's environment, and the variables that the user keeps for unattended runs. After an error it returns only the first.
func (p Place) WithKeys(ctx context.Context, procs proc.Launcher, from configs.Keys) ([]string, error) {
	source := keys.Source{File: p.Expand([]string{from.File})[0], Command: from.Command}
	variables, err := source.Read(ctx, procs, cmp.Or(p.Root, "/"), p.Env)
	return slices.Concat(p.Env, variables), err
}
