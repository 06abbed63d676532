package configs

import (
	"slices"
	"time"

	"coppice/internal/yamlfile"
)

// keys drives defaults, flags, variables, validation, the schema, the manual and the order of listings.
// A new key needs a row and a field in Config. A flag's value is named by the word in backquotes.
var keys = slices.Concat(runKeys, daemonKeys)

// runKeys say how a run goes. A job may set those that have flags.
var runKeys = []key{
	newKey("target", "", text, "the `BRANCH` to land on (default: the current one)").withFlag(),
	newKey("gate", "", command, "the test `COMMAND` that every change must pass; with \"\", changes land untested").withFlag(),
	newKey("gate_timeout", Duration(30*time.Minute), duration, "the `DURATION` after which a gate run is ended").withFlag(),
	newKey("gate_parallel", 1, between(1, 64), "the `NUMBER` of stacks under test at once, each on the one before").withFlag(),
	newKey("gate_labels", []string{}, yamlfile.Value.Labels, "in a cluster, the labels of the workers that run the gate"),
	newKey("setup", "", command, "the `COMMAND` that prepares a new worktree").withFlag(),
	newKey("setup_inputs", manifests(), globs, "globs of files; `setup` runs again when one changes").fileOnly(),
	newKey("parallel", 8, between(1, maxParallel), "the `NUMBER` of agents that work at once").withFlag(),
	newKey("retries", 2, between(0, 100), "the `NUMBER` of times that a change may go back to its author").withFlag(),
	newKey("review", "", text, "the `TYPE` of read-only agent that judges each change before the queue").withFlagNamed("reviewer"),
	newKey("reflection", true, boolean, "`WHETHER` an author must explain a red gate before it edits: true or false").withFlag(),
	newKey("land", LandMerge, oneOf(LandMerge, LandBranch, LandPR), "`HOW` to land: merge (onto the target), branch (onto one of the run's own) or pr").withFlag(),
	newKey("remote", "", text, "the `REMOTE` to fetch from and push to").withFlag().needsTrust(),
	newKey("regenerate", []Regenerate{}, regenerate, "entries of `paths` and `run`: files that a command rebuilds in place of a conflict").fileOnly(),
	newKey("runner", "builtin", trimmed, "the `RUNNER` that drives agents: builtin, claude, codex, gemini, opencode or a name under runners").
		withFlag().needsTrustIf("for all but `builtin` and `claude`", compare(widerRunner)),
	newNamed("runners", runner, "other programs that can drive agents").needsTrust(),
	newKey("model", "sonnet", trimmed, "the agents' `MODEL`: an alias, an id or provider/id").withFlag(),
	newKey("fallback_model", "", text, "the `MODEL` that takes over from one that fails").withFlag(),
	newNamed("providers", provider, "servers of models").needsTrust(),
	newNamed("aliases", alias, "your own names for models"),
	newNamed("models", modelSpec, "the sizes and prices of models").needsTrustIf("for a price", compare(setsPrice)),
	newKey("max_turns", 200, between(1, 1_000_000), "the `NUMBER` of turns after which an agent is stopped").withFlag(),
	newKey("permission_mode", "acceptEdits", permissionMode, "the agents' `MODE`: default, acceptEdits, plan, dontAsk or bypassPermissions").
		withFlag().needsTrustIf("to loosen it", compare(looserMode)),
	newKey("budget_usd", 20.0, yamlfile.Value.Amount, "the most `DOLLARS` that a run may spend; 0 for no limit").
		withFlag().needsTrustIf("to raise it", compare(higherLimit)),
	newKey("max_depth", 3, between(0, 100), "the `DEPTH` to which agents may nest").withFlag(),
	newKey("max_agents", 200, between(0, 100_000), "the `NUMBER` of agents that a run's agents may spawn").withFlag(),
	newList("permissions.allow", rule, "allow the calls that a `RULE` matches, such as 'Bash(npm test *)'").withFlag().needsTrust(),
	newList("permissions.ask", rule, "ask a person about the calls that a `RULE` matches").withFlag(),
	newList("permissions.deny", rule, "refuse the calls that a `RULE` matches").withFlag(),
	newKey("protected", protectedPaths(), globs, "globs of the paths where a model's change waits for a person").
		fileOnly().needsTrustIf("to drop one", compare(protectsLess)),
	newList("sandbox.domains", trimmed, "the hosts that sandboxed commands may also reach").needsTrust(),
	newList("sandbox.writable", absolutePath, "the paths that sandboxed commands may also write").needsTrust(),
	newList("sandbox.hidden", absolutePath, "the paths that sandboxed commands may not see"),
	newKey("gate_sandbox", true, boolean, "whether the gate runs a model's change in the sandbox").needsTrustIf("to switch it off", compare(switchesOff)),
	newList("plugins", absolutePath, "the folders of mods; only in your own file").notInRepository("put the plugin in .coppice/plugins"),
	newKey("lsp.max_servers", 4, between(0, 1000), "the number of language servers that run at once").needsTrust(),
	newKey("search.engine", "provider", oneOf("provider", "searxng", "brave"), "who answers `WebSearch`").needsTrust(),
	newKey("search.url", "", optionalURL("http://localhost:8888", "runs store it"), "the search engine's URL").needsTrust(),
	newKey("worktrees.strategy", "auto", oneOf("auto", "reuse", "overlay", "clone"), "how a worktree gets its files"),
}

// daemonKeys are not stored with a run.
var daemonKeys = []key{
	newKey("jobs", []Job{}, readJobs, "runs on a schedule; only in `"+FileName+"`").fileOnly().needsTrust().granting(eachEntry[Job]),
	newKey("cron.daily_budget_usd", 50.0, yamlfile.Value.Amount, "the most dollars that all jobs together may spend in a day; 0 for no limit").needsTrust(),
	newKey("cron.max_failures", 3, between(0, 1_000_000), "the number of failures in a row that pause a job; 0 for no limit").needsTrust(),
	newKey("cron.max_wait", Duration(4*time.Hour), duration, "how long a job's run may wait for a person or a blocked landing").needsTrust(),
	newKey("cron.listen", "", listenAddress, "a port or `HOST:PORT` for HTTP triggers").needsTrust(),
	newKey("keys.file", "", optionalPath, "a file with the keys for jobs, as lines of `NAME=value`").needsTrust().secretFile(),
	newKey("keys.command", "", command, "a command that prints the keys for jobs, as lines of `NAME=value`").needsTrust(),
	newKey("notify.desktop", false, boolean, "whether notices appear on the desktop").needsTrust(),
	newKey("notify.webhook", "", webhook, "the URL that notices are posted to, or `${NAME}` for a variable that holds it").needsTrust(),
	newKey("notify.format", "slack", oneOf("slack", "ntfy"), "the form of what is posted to the webhook").needsTrust(),
	newKey("notify.command", "", command, "a command that is given each notice").needsTrust(),
	newKey("metrics.listen", "", listenAddress, "a port or `HOST:PORT` for Prometheus to scrape").needsTrust(),
	newKey("traces.endpoint", "", optionalURL("http://localhost:4318", "a key goes in OTEL_EXPORTER_OTLP_HEADERS"), "the URL of a collector that takes OTLP over HTTP").needsTrust(),
	newKey("project", "", projectName, "this repository's name on an outside NATS server").needsTrust(),
	newKey("nats.url", "", natsURL, "the URLs of an outside NATS server or cluster, in place of the daemon's own").needsTrust().hidingPasswords(),
	newKey("nats.credentials", "", optionalPath, "a `.creds` file to connect with").needsTrust().secretFile(),
	newKey("nats.nkey", "", optionalPath, "a file with an NKey seed to connect with").needsTrust().secretFile(),
	newKey("nats.token_file", "", optionalPath, "a file with a token to connect with").needsTrust().secretFile(),
	newKey("nats.tls.ca", "", optionalPath, "a PEM file with the authority to trust").needsTrust(),
	newKey("nats.tls.cert", "", optionalPath, "a PEM file with a client certificate").needsTrust().secretFile(),
	newKey("nats.tls.key", "", optionalPath, "a PEM file with the client certificate's key").needsTrust().secretFile(),
	newKey("nats.replicas", 0, between(0, 5), "the number of servers that keep each record; 0 for three on a cluster, else one").needsTrust(),
	newKey("worker.parallel", 8, between(0, maxParallel), "the number of a cluster's tasks that this machine works on at once"),
	newKey("worker.labels", []string{}, yamlfile.Value.Labels, "what this machine offers to a cluster's tasks and gates"),
	newKey("worker.gates", false, boolean, "whether `coppice worker` also runs gates").needsTrust(),
	newKey("worker.lease", Duration(DefaultLease), lease, "how long this machine may be silent before its tasks move on: 4s to 28s"),
}
