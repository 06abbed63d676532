package authority

import (
	"slices"
	"strings"
	"sync"

	"coppice/agents"
	"coppice/configs"
	"coppice/internal/proc"
	"coppice/orchestrator/internal/protocol"
	"coppice/worktree"
)

const bypass = "bypassPermissions"

// Machine is what a worker, or an orchestrator, brings to a run from another clone: its keys, trust, settings and sandbox.
type Machine struct {
	Place      Place
	Config     configs.Config
	HasSandbox bool
}

// Supplies is what a run's attempts need that is never stored or sent.
type Supplies struct {
	// Env is for models, runners and the machine's own extensions, and CommandEnv for all that runs in a slot.
	Env, CommandEnv []string
	// Kit reads the user's files when it is first called.
	Kit func() (*agents.Kit, error)
}

// Supplies returns those of a run that has the place's own authority.
func (p Place) Supplies(config configs.Config) Supplies {
	p.Env = proc.MarkKeys(p.Env, config.KeyVariables())
	return Supplies{Env: p.Env, CommandEnv: p.Env, Kit: sync.OnceValues(func() (*agents.Kit, error) { return p.Kit(config) })}
}

// Supplies returns those of a run under a configuration that Fit has made. Models get their keys from env.
func (m Machine) Supplies(fitted configs.Config, env, variables []string) Supplies {
	place := m.Place
	place.Env = slices.Concat(env, variables)
	supplies := place.Supplies(fitted)
	supplies.CommandEnv = m.commandEnv(variables)
	return supplies
}

// secretVariables hold, or lead to, secrets of Coppice's own.
var secretVariables = strings.Fields(`
	COPPICE_NATS_CREDENTIALS COPPICE_NATS_NKEY COPPICE_NATS_TOKEN_FILE COPPICE_NATS_TLS_CERT COPPICE_NATS_TLS_KEY
	COPPICE_KEYS_FILE COPPICE_KEYS_COMMAND COPPICE_NOTIFY_WEBHOOK COPPICE_NOTIFY_COMMAND`)

// commandEnv leaves out the machine's secrets, since what a command prints crosses the cluster.
func (m Machine) commandEnv(variables []string) []string {
	keys := proc.ProviderKeys(proc.MarkKeys(m.Place.Env, m.Config.KeyVariables()))
	return append(proc.Without(m.Place.Env, slices.Concat(keys, secretVariables)...), variables...)
}

// Fit leaves a lease no more authority than the machine's own settings give.
func (m Machine) Fit(lease *protocol.Lease) {
	limit := m.Config.PermissionMode
	given := agents.NewAuthority(lease.Config.PermissionMode, lease.Plan).Within(limit)
	lease.Config, lease.Root, lease.Guest = m.Config.Serving(lease.Config), m.Place.Root, true
	lease.Config.PermissionMode, lease.Plan = given.Mode, given.Planning
	if lease.Spec.Spawn != nil { // copied, since the engine's task shares it
		lease.Spec.Spawn = new(*lease.Spec.Spawn)
		lease.Spec.Spawn.Authority = lease.Spec.Spawn.Authority.Within(limit)
	}
	if lease.Spec.Author != nil {
		lease.Spec.Author = new(*lease.Spec.Author)
		lease.Spec.Author.Authority = lease.Spec.Author.Authority.Within(limit)
	}
	if lease.Confine = nil; given.Mode != bypass {
		lease.Confine = m.confinement(lease.Config.Sandbox.Hidden)
	}
}

// FitGate gives a gate the machine's environment, and its sandbox if either of the two asks for one.
func (m Machine) FitGate(gate worktree.Gate, variables []string) worktree.Gate {
	gate.SlotEnv, gate.Strategy = m.commandEnv(variables), worktree.Strategy(m.Config.Worktrees.Strategy)
	if gate.Confine != nil {
		gate.Confine = m.confinement(slices.Concat(m.Config.Sandbox.Hidden, gate.Confine.Hidden))
	} else if m.Config.GateSandbox && m.Config.PermissionMode != bypass {
		gate.Confine = m.confinement(m.Config.Sandbox.Hidden)
	}
	return gate
}

func (m Machine) confinement(hidden []string) *worktree.Confinement {
	if !m.HasSandbox {
		return nil
	}
	box := m.Config.Sandbox
	box.Hidden = hidden
	return m.Place.Confinement(box)
}

// Confinement returns the sandbox's settings with their paths as they are here.
func (p Place) Confinement(box configs.Sandbox) *worktree.Confinement {
	return &worktree.Confinement{Domains: box.Domains, Writable: p.Expand(box.Writable), Hidden: p.Expand(box.Hidden)}
}
