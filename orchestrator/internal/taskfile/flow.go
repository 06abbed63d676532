package taskfile

import (
	"slices"
	"strings"

	"coppice/internal/yamlfile"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/workflow"
)

var (
	flowKeys = []string{"candidates", "tester", "document", "tasks_from", "sends_back"}
	allKeys  = slices.Concat(taskKeys, flowKeys)
)

// readFlow reads the keys that make a task part of a workflow, after the others.
func (e *entry) readFlow(fields map[string]yamlfile.Value, o Options) {
	given := map[string]bool{}
	for _, key := range flowKeys {
		v, has := fields[key]
		if !has || v.IsNull() {
			continue
		}
		if given[key] = true; e.Prompt == "" {
			v.Errorf("it is for a task with a prompt")
		}
		e.setFlow(key, v, o)
	}
	given["each"] = e.each != nil
	for _, pair := range [][2]string{
		{"candidates", "document"}, {"candidates", "tasks_from"}, {"candidates", "sends_back"}, {"document", "sends_back"}, {"tasks_from", "each"},
	} {
		if given[pair[0]] && given[pair[1]] {
			fields[pair[0]].Errorf("a task cannot have both this and %s", pair[1])
		}
	}
	if given["tester"] && !given["candidates"] {
		fields["tester"].Errorf("it writes tests for candidates, and the task has none")
	}
}

func (e *entry) setFlow(key string, v yamlfile.Value, o Options) {
	switch key {
	case "candidates":
		e.setCandidates(v, o)
	case "tester":
		fields, _ := v.Fields("agent", "model", "runner", "prompt", "timeout")
		entrant, tester := e.readEntrant(fields, o)
		e.Contest.Tester, e.Contest.Advice, e.Contest.TestTimeout = entrant, tester.Prompt, tester.Timeout
	case "document":
		e.setDocument(v)
	case "tasks_from":
		e.Flow.TasksFrom = e.alsoNeed(v)
	case "sends_back":
		e.Flow.Document, e.Flow.SendsBack = record.ReportDocument, e.alsoNeed(v)
	}
}

func (e *entry) setCandidates(v yamlfile.Value, o Options) {
	if !v.IsList() {
		e.Contest.Candidates = make([]workflow.Entrant, v.Int(2, workflow.MaxCandidates))
		return
	}
	listed := v.List()
	if len(listed) < 2 || len(listed) > workflow.MaxCandidates {
		v.Errorf("list from 2 to %d", workflow.MaxCandidates)
		return
	}
	for _, element := range listed {
		fields := map[string]yamlfile.Value{"model": element}
		if element.IsMap() || element.IsNull() {
			fields, _ = element.Fields("agent", "model", "runner")
		}
		entrant, _ := e.readEntrant(fields, o)
		e.Contest.Candidates = append(e.Contest.Candidates, entrant)
	}
}

// readEntrant reads some of a task's keys, by the same rules.
func (e *entry) readEntrant(fields map[string]yamlfile.Value, o Options) (workflow.Entrant, Task) {
	own := &entry{Task: Task{Runner: e.Runner}} // which decides what models there are
	for _, key := range taskKeys {
		if v, has := fields[key]; has && !v.IsNull() {
			e.inputs.check(key, v)
			own.set(key, v, o)
		}
	}
	return workflow.Entrant{Type: own.Agent, Model: own.Model, Runner: own.Runner}, own.Task
}

func (e *entry) setDocument(v yamlfile.Value) {
	if !v.IsMap() {
		if v.IsList() || !strings.EqualFold(v.Text(), string(record.TasksDocument)) {
			v.Errorf(`want "tasks", or a JSON Schema as "key: value" pairs`)
		}
		e.Flow.Document = record.TasksDocument
		return
	}
	e.Flow.Document, e.Flow.Schema = record.CustomDocument, v.JSON()
	if err := workflow.CheckSchema(e.Flow.Schema); err != nil && e.Flow.Schema != "" {
		v.Errorf("%w", err)
	}
}

// alsoNeed returns the id that v names, which the task then needs.
func (e *entry) alsoNeed(v yamlfile.Value) string {
	id := v.NonBlank()
	if !slices.Contains(e.Needs, id) {
		e.Needs, e.needs = append(e.Needs, id), append(e.needs, v)
	}
	return id
}

// checkFlows records what is wrong between the tasks of workflows. All needs are known to exist.
func (g graph) checkFlows() {
	planned := map[string]bool{}
	for _, e := range g.entries {
		if from := g.byID[e.Flow.TasksFrom]; from != nil {
			if planned[e.ID] = true; from.Flow.Document != record.TasksDocument || from.each != nil || from.Flow.TasksFrom != "" {
				g.file.Errorf(e.Line, `tasks_from: %q is not a single task with "document: tasks"`, e.Flow.TasksFrom)
			}
		}
		if to := g.byID[e.Flow.SendsBack]; to != nil && to.Prompt == "" {
			g.file.Errorf(e.Line, "sends_back: %q has no prompt, so no agent could mend it", e.Flow.SendsBack)
		}
		for _, task := range e.tasks {
			for _, id := range e.Contest.Helpers(task.ID) {
				if other := g.byID[id]; other != nil {
					g.file.Errorf(other.Line, "the id %q is taken by the candidates of %q", id, task.ID)
				}
			}
		}
	}
	for id, e := range g.byID {
		if slash := strings.LastIndexByte(id, '/'); slash > 0 && planned[id[:slash]] {
			g.file.Errorf(e.Line, "the id %q could be taken by the tasks that %q becomes", id, id[:slash])
		}
	}
}
