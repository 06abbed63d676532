package workflow

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"coppice/orchestrator/internal/record"
)

const (
	maxPlanned = 100

	planRules = `Each task goes to an agent of its own, which sees nothing of your conversation, and starts when those that it needs have landed. ` +
		`The others work side by side. So the needs must form no cycle, and of two tasks that name the same file, one must need the other, directly or not.`
)

// Plan is a document that holds a graph of tasks.
type Plan struct {
	Tasks []Step `json:"tasks"`
}

// Step is one task of a Plan.
type Step struct {
	ID          string   `json:"id" jsonschema:"A few lower-case words with dashes between them."`
	Title       string   `json:"title" jsonschema:"In the imperative. It becomes the commit's subject."`
	Description string   `json:"description" jsonschema:"What to do, and how to tell that it is done."`
	Files       []string `json:"files" jsonschema:"The files or folders that it writes, from the repository's root."`
	Needs       []string `json:"needs,omitempty" jsonschema:"The ids of the tasks that must land first."`
}

// Check says why a plan could not be carried out by at most so many agents.
func (p Plan) Check(agents int) error {
	if most := min(agents, maxPlanned); len(p.Tasks) == 0 || len(p.Tasks) > most {
		return fmt.Errorf("it lists %d tasks; list from 1 to %d", len(p.Tasks), most)
	}
	needs := map[string][]string{}
	for _, step := range p.Tasks {
		if _, twice := needs[step.ID]; twice {
			return fmt.Errorf("two tasks have the id %q", step.ID)
		}
		if err := step.check(); err != nil {
			return err
		}
		needs[step.ID] = step.Needs
	}
	before := map[string]map[string]bool{}
	for _, step := range p.Tasks {
		for _, need := range step.Needs {
			if _, known := needs[need]; !known {
				return fmt.Errorf("%q needs %.80q, which is not among the tasks", step.ID, need)
			}
		}
		if before[step.ID] = reachable(step.ID, needs); before[step.ID][step.ID] {
			return fmt.Errorf("the needs of %q lead back to it", step.ID)
		}
	}
	for i, a := range p.Tasks {
		for _, b := range p.Tasks[:i] {
			if file := a.shares(b); file != "" && !before[a.ID][b.ID] && !before[b.ID][a.ID] {
				return fmt.Errorf("%q and %q would write %.200q at the same time; give it to one, or let one need the other", b.ID, a.ID, file)
			}
		}
	}
	return nil
}

func (s Step) check() error {
	switch {
	case record.Slug(s.ID) != s.ID:
		return fmt.Errorf("the id %.80q is not a few lower-case words with dashes between them, such as %q", s.ID, record.Slug(s.ID))
	case blank(s.Title, s.Description) || len(s.Files) == 0:
		return fmt.Errorf("%q needs a title, a description and at least one file", s.ID)
	}
	for _, file := range s.Files {
		if !filepath.IsLocal(file) {
			return fmt.Errorf("%q names %.200q, which is not a path from the repository's root", s.ID, file)
		}
	}
	return nil
}

// shares returns a path that both steps write, or "".
func (s Step) shares(other Step) string {
	within := func(inner, outer string) bool { return outer == "." || strings.HasPrefix(inner+"/", outer+"/") }
	for _, ours := range s.Files {
		for _, theirs := range other.Files {
			if a, b := path.Clean(ours), path.Clean(theirs); within(a, b) || within(b, a) {
				return max(a, b)
			}
		}
	}
	return ""
}

// reachable returns all that id needs, directly or not.
func reachable(id string, needs map[string][]string) map[string]bool {
	found := map[string]bool{}
	for pending := slices.Clone(needs[id]); len(pending) > 0; pending = pending[1:] {
		if next := pending[0]; !found[next] {
			found[next], pending = true, append(pending, needs[next]...)
		}
	}
	return found
}

// Specs returns a task for each step, in the group of the model that they are copies of.
// Of the plan they take only text for an agent, never a command.
func (p Plan) Specs(model record.Spec) (specs []record.Spec) {
	for _, step := range p.Tasks {
		spec := model
		spec.ID, spec.Group, spec.Item = model.ID+"/"+step.ID, model.ID, step.ID
		spec.Flow.TasksFrom, spec.Flow.Planned = "", true
		spec.Subject = record.Subject(strings.ReplaceAll(step.Title, "\x00", ""))
		spec.Prompt = fmt.Sprintf("%s\n\nYour task: %s\n\n%s\n\nIts files: %s", strings.TrimSpace(model.Prompt), spec.Subject, step.Description, strings.Join(step.Files, ", "))
		spec.Needs = slices.Clone(model.Needs)
		for _, need := range slices.Compact(slices.Sorted(slices.Values(step.Needs))) {
			spec.Needs = append(spec.Needs, model.ID+"/"+need)
		}
		specs = append(specs, spec)
	}
	return specs
}
