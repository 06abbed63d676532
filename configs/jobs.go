package configs

import (
	"path"
	"path/filepath"
	"slices"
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

func readJobs(v yamlfile.Value) []Job {
	jobs, taken := []Job{}, map[string]bool{}
	if !strings.HasPrefix(v.Place(), FileName+":") {
		v.Errorf("can be declared only in a repository's %s", FileName)
		return jobs
	}
	settings := slices.DeleteFunc(slices.Clone(runKeys), func(k key) bool { return k.flag == "" })
	known := strings.Fields("name cron tz once catch_up overlap goal agent file recipe inputs timeout review")
	for _, k := range settings {
		known = append(known, fieldOf(k))
	}
	for _, element := range v.List() {
		fields, ok := element.Fields(known...)
		if !ok {
			continue
		}
		job := readJob(element, fields)
		for _, k := range settings {
			if value, given := fields[fieldOf(k)]; given && !value.IsNull() {
				k.try(value) // for its mistakes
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

func pathInRepository(v yamlfile.Value) string {
	if !filepath.IsLocal(text(v)) {
		v.Errorf("want a path from the repository's root, not %q", text(v))
	}
	return path.Clean(text(v))
}
