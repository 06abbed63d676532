package configs

import (
	"encoding/json"
	"strings"

	"coppice/internal/yamlfile"
)

// Schema returns the JSON Schema of a configuration file. It is derived from what Load does.
func Schema() []byte {
	root := yamlfile.Schema(FileName, func(file *yamlfile.File) { newLoader().readSection("", file.Root()) })
	defaults := newLoader().settings
	for path, s := range yamlfile.Properties(root) {
		s.Description = parts[path]
		for _, k := range keys {
			switch {
			case path == k.name:
				s.Description = k.meaning() + k.usage()
				if initial := k.show(defaults); initial != "" && initial != "[]" {
					s.Default, _ = json.Marshal(defaults.Get(k.name)) // text and numbers always encode
				}
			case k.flag != "" && path == "jobs."+fieldOf(k):
				s.Description = k.meaning()
			}
		}
	}
	return yamlfile.Document("Coppice configuration", root)
}

// meaning returns the key's help as a sentence.
func (k key) meaning() string {
	help := k.help
	if words := strings.SplitN(help, "`", 3); k.flag != "" {
		help = words[0] + strings.ToLower(words[1]) + words[2]
	}
	return strings.ToUpper(help[:1]) + help[1:] + "."
}

// usage returns the sentences that say how the key is set.
func (k key) usage() (text string) {
	if k.addsUp {
		text += " Adds up."
	}
	if k.widens != nil {
		text += strings.TrimRight(" Needs trust "+k.widensWhen, " ") + "."
	}
	var others []string
	if k.flag != "" {
		others = append(others, "`--"+k.flag+"`")
	}
	if k.variable != "" {
		others = append(others, "`"+k.variable+"`")
	}
	if len(others) > 0 {
		text += "\n\nAlso " + strings.Join(others, ", ") + "."
	}
	return text
}

// parts describes what is above and below the keys: sections, and the fields of entries.
var parts = map[string]string{
	"permissions": "Rules for agents' tool calls.",
	"sandbox":     "What sandboxed commands may reach and see.",
	"lsp":         "Language servers.",
	"search":      "Searching the web.",
	"worktrees":   "How worktrees are made.",
	"cron":        "Limits and triggers for all jobs.",
	"keys":        "Where jobs get their API keys.",
	"notify":      "Where notices go.",
	"metrics":     "Prometheus metrics.",
	"traces":      "OpenTelemetry traces.",
	"nats":        "An outside NATS server or cluster.",
	"nats.tls":    "Certificates for the connection.",
	"worker":      "What this machine takes on in a cluster.",

	"regenerate.paths": "Globs from the repository's root.",
	"regenerate.run":   "The command that rebuilds those files.",

	"runners.kind":    "The protocol that the program speaks.",
	"runners.command": "The program and its arguments, which no shell reads. Placeholders: " + strings.Join(placeholders, ", ") + ".",
	"runners.env":     "More variables. Runs store them, so they cannot be keys.",
	"runners.files":   "What the program writes for itself, as gitignore patterns. New files that match do not land.",
	"runners.model":   "The model for agents whose task and type name none.",
	"runners.silence": "How long the program may print nothing before it is ended.",

	"providers.url":          "The API's base URL.",
	"providers.api":          "The API that the server speaks: Chat Completions, Responses or Anthropic's Messages.",
	"providers.key_variable": "The name of the variable that holds the key, or `none`.",
	"providers.timeout":      "How long the server may stay silent before the request is made again.",

	"models.context":           "The model's window, in tokens.",
	"models.max_output":        "The most tokens in one reply.",
	"models.price":             "US dollars for a million tokens.",
	"models.price.input":       "The price of input tokens.",
	"models.price.output":      "The price of output tokens.",
	"models.price.cache_read":  "The price of tokens read from the cache; by default that of input.",
	"models.price.cache_write": "The price of tokens written to the cache; by default that of input.",

	"jobs.name":     "The job's name, unique in the file.",
	"jobs.cron":     "When it fires: a cron expression, or a word such as `@daily`.",
	"jobs.tz":       "The IANA time zone of its schedule.",
	"jobs.once":     "Whether it fires at the first slot only.",
	"jobs.catch_up": "Which slots fire after downtime.",
	"jobs.overlap":  "What a slot does while the last run is going.",
	"jobs.goal":     "What a coordinator is to do.",
	"jobs.agent":    "The type of the one agent that gets the goal, in place of a coordinator.",
	"jobs.file":     "A task file's path from the repository's root, in place of a goal.",
	"jobs.recipe":   "A built-in task file, in place of a goal.",
	"jobs.inputs":   "Values for the inputs of the file or recipe.",
	"jobs.timeout":  "How long one run may take.",
	"jobs.review":   "Whether each change is held for a person's approval.",
}
