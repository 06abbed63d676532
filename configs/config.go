// Package configs turns flags, variables and files into one validated Config.
package configs

// Config is what a run is told. Runs store it as JSON, under the keys of the file.
type Config struct {
	// Target is "" for the current branch.
	Target string `json:"target"`
	// Gate is "" when changes land untested.
	Gate        string   `json:"gate"`
	GateTimeout Duration `json:"gate_timeout"`
	// GateParallel is how many stacks may be under test at once.
	GateParallel int `json:"gate_parallel"`
	// GateLabels, in a cluster, sends the gate to a worker that has them.
	GateLabels []string `json:"gate_labels"`
	Setup      string   `json:"setup"`
	// SetupInputs holds globs. Like all here, one without a slash matches at any depth.
	SetupInputs []string `json:"setup_inputs"`
	Parallel    int      `json:"parallel"`
	Retries     int      `json:"retries"`
	// Review is the type of agent that judges each change, or "".
	Review string `json:"review"`
	// Reflection gives an author a turn without tools after a red gate.
	Reflection bool `json:"reflection"`
	// Land is LandMerge, LandBranch or LandPR.
	Land       string       `json:"land"`
	Remote     string       `json:"remote"`
	Regenerate []Regenerate `json:"regenerate"`
	Runner     string       `json:"runner"`
	Model      string       `json:"model"`
	MaxTurns   int          `json:"max_turns"`
	// PermissionMode is default, acceptEdits, plan, dontAsk or bypassPermissions.
	PermissionMode string `json:"permission_mode"`
	// BudgetUSD is 0 for no limit.
	BudgetUSD float64 `json:"budget_usd"`
	// MaxDepth bounds how deep agents nest, and MaxAgents how many a run's agents may spawn.
	MaxDepth    int         `json:"max_depth"`
	MaxAgents   int         `json:"max_agents"`
	Permissions Permissions `json:"permissions"`
	// Protected holds globs of the paths that a model may change only with a person's approval.
	Protected   []string  `json:"protected"`
	Sandbox     Sandbox   `json:"sandbox"`
	GateSandbox bool      `json:"gate_sandbox"`
	Plugins     []string  `json:"plugins"`
	Worktrees   Worktrees `json:"worktrees"`
	LSP         LSP       `json:"lsp"`
	Search      Search    `json:"search"`

	// Runners add up by field, where several have one name.
	Runners []Runner `json:"runners"`

	FallbackModel string `json:"fallback_model"`
	// Of entries with one name, the last wins.
	Providers []Provider  `json:"providers"`
	Aliases   []Alias     `json:"aliases"`
	Models    []ModelSpec `json:"models"`

	// The rest is the daemon's. Runs do not store it: a webhook's URL is a secret.
	Jobs   []Job  `json:"jobs" cbor:"-"`
	Cron   Cron   `json:"cron" cbor:"-"`
	Keys   Keys   `json:"keys" cbor:"-"`
	Notify Notify `json:"notify" cbor:"-"`
	// Project is the repository's name on the server that NATS names.
	Project string `json:"project" cbor:"-"`
	NATS    NATS   `json:"nats" cbor:"-"`

	Metrics Metrics `json:"metrics" cbor:"-"`
	Traces  Traces  `json:"traces" cbor:"-"`
	Worker  Worker  `json:"worker" cbor:"-"`
}

// Permissions holds the rules of all sources together.
type Permissions struct {
	Allow []Rule `json:"allow"`
	Ask   []Rule `json:"ask"`
	Deny  []Rule `json:"deny"`
}

// Rule is a permission rule and where it was written.
type Rule struct {
	Text   string `json:"rule"`
	Source string `json:"source"`
}

// Sandbox adds to what sandboxed commands may reach, and to what they may not see.
type Sandbox struct {
	Domains  []string `json:"domains"`
	Writable []string `json:"writable"`
	Hidden   []string `json:"hidden"`
}

// The values of Config.Land.
const (
	LandMerge  = "merge"
	LandBranch = "branch"
	LandPR     = "pr"
)

// Regenerate names files that a command rebuilds in place of a conflict.
type Regenerate struct {
	// Paths holds globs.
	Paths []string `json:"paths"`
	Run   string   `json:"run"`
}

// Worktrees says how worktrees are made.
type Worktrees struct {
	// Strategy is auto, reuse, overlay or clone.
	Strategy string `json:"strategy"`
}

// LSP bounds the language servers.
type LSP struct {
	MaxServers int `json:"max_servers"`
}

// Search says who answers WebSearch.
type Search struct {
	// Engine is provider, searxng or brave.
	Engine string `json:"engine"`
	URL    string `json:"url"`
}

// Cron holds the limits on all jobs.
type Cron struct {
	// DailyBudgetUSD and MaxFailures are 0 for no limit.
	DailyBudgetUSD float64  `json:"daily_budget_usd"`
	MaxFailures    int      `json:"max_failures"`
	MaxWait        Duration `json:"max_wait"`
	// Listen is a port or HOST:PORT for HTTP triggers, or "" for none.
	Listen string `json:"listen"`
}

// Keys says where firings get their keys: lines of NAME=value, in a file or from a command.
type Keys struct {
	File    string `json:"file"`
	Command string `json:"command"`
}

// Notify says where notices go.
type Notify struct {
	Desktop bool   `json:"desktop"`
	Webhook string `json:"webhook"`
	// Format is the webhook's: slack or ntfy.
	Format  string `json:"format"`
	Command string `json:"command"`
}

// Metrics says where the daemon serves Prometheus metrics.
type Metrics struct {
	// Listen is a port or HOST:PORT, or "" for none.
	Listen string `json:"listen"`
}

// Traces says where the daemon sends OpenTelemetry traces.
type Traces struct {
	// Endpoint is the URL of a collector that takes OTLP over HTTP, or "" for none.
	Endpoint string `json:"endpoint"`
}
