package configs

import (
	"encoding/json"
	"net"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"coppice/internal/yamlfile"
)

// Job is one that the repository's file declares. Its schedule has not been checked.
type Job struct {
	Name    string `json:"name"`
	Cron    string `json:"cron"`
	TZ      string `json:"tz,omitempty"`
	Once    bool   `json:"once,omitempty"`
	CatchUp string `json:"catch_up,omitempty"`
	Overlap string `json:"overlap,omitempty"`
	Goal    string `json:"goal,omitempty"`
	Agent   string `json:"agent,omitempty"`
	// File is a task file's path from the repository's root.
	File    string   `json:"file,omitempty"`
	Timeout Duration `json:"timeout,omitempty"`
	Review  bool     `json:"review,omitempty"`
	// Recipe names a built-in task file, in place of File. Inputs is for either.
	Recipe string            `json:"recipe,omitempty"`
	Inputs map[string]string `json:"inputs,omitempty"`
	// Flags holds the job's own settings, as Overrides returns them.
	Flags  map[string][]string `json:"flags,omitempty"`
	Source string              `json:"-"`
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

// Files returns the paths that Load reads, which need not exist.
func Files(s Sources) (paths []string) {
	if dir, ok := userDir(s.Env, "XDG_CONFIG_HOME", ".config"); ok {
		paths = append(paths, filepath.Join(dir, "config.yaml"))
	}
	if s.Root != "" {
		paths = append(paths, filepath.Join(s.Root, FileName))
	}
	return paths
}

// A job takes other keys as its own settings, so its row cannot be in their table.
func init() {
	k := newKey("jobs", []Job{}, readJobs).fileOnly()
	k.widens = func(v yamlfile.Value, _ string) bool { return len(v.List()) > 0 }
	k.grants = func(v yamlfile.Value) (lines []string) {
		for _, job := range readJobs(v) {
			line, _ := json.Marshal(job) // text and numbers always encode
			lines = append(lines, string(line))
		}
		return lines
	}
	keys = append(keys, k)
}

func readJobs(v yamlfile.Value) []Job {
	jobs, taken := []Job{}, map[string]bool{}
	if !strings.HasPrefix(v.Place(), FileName+":") {
		v.Errorf("can be declared only in a repository's %s", FileName)
		return jobs
	}
	settings := slices.DeleteFunc(slices.Clone(keys), func(k key) bool { return k.flag == "" })
	known := strings.Fields("name cron tz once catch_up overlap goal agent file recipe inputs timeout review")
	for _, k := range settings {
		known = append(known, fieldOf(k))
	}
	scratch := newLoader().settings
	for _, element := range v.List() {
		fields, ok := element.Fields(known...)
		if !ok {
			continue
		}
		job := readJob(element, fields)
		for _, k := range settings {
			if value, given := fields[fieldOf(k)]; given && !value.IsNull() {
				k.set(scratch, value) // for its mistakes
				job.setFlag(k.flag, value)
			}
		}
		if taken[job.Name] {
			element.Errorf("two jobs are named %q", job.Name)
		}
		jobs, taken[job.Name] = append(jobs, job), true
	}
	return jobs
}

func fieldOf(k key) string { return strings.ReplaceAll(k.flag, "-", "_") }

func (j *Job) setFlag(flag string, v yamlfile.Value) {
	for _, element := range v.List() {
		if j.Flags == nil {
			j.Flags = map[string][]string{}
		}
		j.Flags[flag] = append(j.Flags[flag], element.Text())
	}
}

func readJob(element yamlfile.Value, fields map[string]yamlfile.Value) Job {
	job := Job{
		Name: field(fields, "name", text), Cron: field(fields, "cron", text), TZ: field(fields, "tz", text), Once: field(fields, "once", boolean),
		CatchUp: field(fields, "catch_up", oneOf("once", "skip", "all")), Overlap: field(fields, "overlap", oneOf("skip", "queue", "replace")),
		Goal: field(fields, "goal", text), Agent: field(fields, "agent", text), File: field(fields, "file", pathInRepository),
		Timeout: field(fields, "timeout", duration), Review: field(fields, "review", boolean), Source: element.Place(),
		Recipe: field(fields, "recipe", text), Inputs: field(fields, "inputs", namedTexts),
	}
	switch {
	case job.Name == "" || job.Cron == "" || (job.Goal == "") == (job.File+job.Recipe == ""):
		element.Errorf("each job needs a name, a cron, and either a goal or a file")
	case job.Recipe != "" && job.File != "":
		element.Errorf("a recipe goes in place of a file")
	case job.Goal != "" && len(job.Inputs) > 0:
		element.Errorf("inputs go with a file or a recipe")
	case job.Agent != "" && job.Goal == "":
		element.Errorf("agent goes with a goal; in a task file, give each task its own")
	}
	return job
}

func namedTexts(v yamlfile.Value) map[string]string {
	texts := map[string]string{}
	for name, value := range v.Named() {
		texts[name] = value.Text()
	}
	return texts
}

func field[T any](fields map[string]yamlfile.Value, name string, read func(yamlfile.Value) T) (value T) {
	if v, given := fields[name]; given && !v.IsNull() {
		value = read(v)
	}
	return value
}

func pathInRepository(v yamlfile.Value) string {
	if !filepath.IsLocal(text(v)) {
		v.Errorf("want a path from the repository's root, not %q", text(v))
	}
	return path.Clean(text(v))
}

func optionalPath(v yamlfile.Value) string {
	if text(v) == "" {
		return ""
	}
	return absolutePath(v)
}

func listenAddress(v yamlfile.Value) string {
	port := text(v)
	if _, after, err := net.SplitHostPort(port); err == nil {
		port = after
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil && text(v) != "" {
		v.Errorf("want a port, or HOST:PORT, not %q", text(v))
	}
	return text(v)
}

// webhook does not quote its value, which is a secret.
func webhook(v yamlfile.Value) string {
	address := text(v)
	if address != "" && !slices.ContainsFunc([]string{"https://", "http://", "$"}, func(start string) bool { return strings.HasPrefix(address, start) }) {
		v.Errorf("want an http or https URL, or ${NAME} for a variable that holds one")
	}
	return address
}
