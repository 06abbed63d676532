package taskfile

import (
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"coppice/internal/yamlfile"
)

var taskKeys = []string{"id", "run", "prompt", "needs", "each", "agent", "runner", "model", "check", "review", "message", "timeout", "paths", "labels"}

const noTasks = `no tasks; list them under "tasks:", each with an id and a run or a prompt`

// entry is one element of the file's list: a task, or with each a group of them.
type entry struct {
	Task                    // as written
	needs  []yamlfile.Value // where each of Needs was written
	each   *yamlfile.Value
	tasks  []Task // set by expand
	inputs inputs
}

func readEntries(file *yamlfile.File, o Options) []*entry {
	list := file.Root()
	var header Header
	if !list.IsList() {
		fields, ok := list.Fields(topKeys...)
		if !ok {
			return nil
		}
		if tasks, ok := fields["tasks"]; ok {
			list = tasks
		} else if len(fields) > 0 {
			file.Errorf(list.Line(), noTasks)
			return nil
		}
		header = readHeader(fields)
	}
	in := header.bind(file, o)
	elements := list.List()
	if len(elements) == 0 {
		file.Errorf(list.Line(), noTasks)
	}
	if len(elements) > maxTasks {
		refuseCount(file, elements[maxTasks].Line())
		return nil
	}
	var entries []*entry
	for _, element := range elements {
		if file.Full() {
			break
		}
		entries = append(entries, readEntry(file, element, in, o))
	}
	in.share(entries)
	return entries
}

func readEntry(file *yamlfile.File, v yamlfile.Value, in inputs, o Options) *entry {
	e := &entry{Task: Task{Line: v.Line()}, inputs: in}
	fields, ok := v.Fields(allKeys...)
	given := map[string]bool{}
	for _, key := range taskKeys {
		// An empty each is a list that came out empty, not one left out.
		if value, has := fields[key]; has && (!value.IsNull() || key == "each") {
			given[key] = true
			in.check(key, value)
			e.set(key, value, o)
		}
	}
	e.readFlow(fields, o)
	switch {
	case !ok: // a misspelt key explains a missing one
	case !given["id"]:
		file.Errorf(e.Line, "the task has no id")
	case !given["run"] && !given["prompt"]:
		file.Errorf(e.Line, "task %q has neither run nor prompt", e.ID)
	case !given["prompt"] && (e.Agent != "" || e.Model != "" || e.Runner != "" && e.Runner != "builtin"):
		file.Errorf(e.Line, "task %q names an agent or a model but has no prompt", e.ID)
	}
	if e.each != nil {
		e.refusePasting(fields)
	}
	return e
}

func (e *entry) set(key string, v yamlfile.Value, o Options) {
	switch key {
	case "id":
		e.ID = argument(v, v.NonBlank())
	case "run":
		e.Run = argument(v, v.NonBlankCommand())
	case "prompt":
		e.Prompt = v.NonBlank()
	case "needs":
		e.setNeeds(v.List())
	case "each":
		e.each = &v
	case "agent":
		e.Agent = knownName(v, o.CheckAgent)
	case "model":
		e.Model = knownName(v, o.modelCheck(e.Runner, e.Agent))
	case "runner":
		e.Runner = knownName(v, o.checkRunner)
	case "check":
		e.Check = argument(v, v.Command())
	case "review":
		e.Review = knownName(v, o.CheckReview)
	case "message":
		e.Message = strings.TrimSpace(v.Text())
	case "paths":
		for _, dir := range v.List() {
			text := argument(dir, dir.NonBlank())
			if e.Paths = append(e.Paths, text); text != "" && (!filepath.IsLocal(text) || strings.ContainsAny(text, "*\n\x00")) {
				dir.Errorf("%.40q is not a folder from the repository's root; globs are not allowed", text)
			}
		}
	case "labels":
		e.Labels = v.Labels()
	case "timeout":
		e.Timeout = v.Duration()
	}
}

func (e *entry) setNeeds(values []yamlfile.Value) {
	seen := map[string]bool{}
	for _, v := range values {
		if id := v.NonBlank(); !seen[id] {
			seen[id] = true
			e.Needs, e.needs = append(e.Needs, id), append(e.needs, v)
		}
	}
}

// refusePasting refuses {{item}} where it would be left as it stands.
func (e *entry) refusePasting(fields map[string]yamlfile.Value) {
	const advice = `{{item}} is never pasted into a command; use "$COPPICE_ITEM"`
	if placeholder.MatchString(e.Run) {
		fields["run"].Errorf(advice)
	}
	if placeholder.MatchString(e.Check) {
		fields["check"].Errorf(advice)
	}
	if placeholder.MatchString(e.ID) {
		fields["id"].Errorf("leave {{item}} out; each task's id is this id, a slash and the item")
	}
}

// argument checks text that a process gets as an argument or a variable.
func argument(v yamlfile.Value, text string) string {
	if len(text) > maxArgument {
		v.Errorf("longer than the limit of %s", humanize.IBytes(maxArgument))
	}
	return text
}

func knownName(v yamlfile.Value, check func(string) error) string {
	name := strings.TrimSpace(v.Text())
	if name != "" && check != nil {
		if err := check(name); err != nil {
			v.Errorf("%w", err)
		}
	}
	return name
}
