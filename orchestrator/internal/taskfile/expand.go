package taskfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"coppice/internal/yamlfile"
)

var placeholder = regexp.MustCompile(`\{\{\s*item\s*\}\}`)

// expand gives each entry its tasks. It checks the limits before it builds them.
func expand(file *yamlfile.File, entries []*entry, paths func() ([]string, error)) error {
	tracked := sync.OnceValues(func() (tree, error) {
		files, err := paths()
		return newTree(files), err
	})
	count, size := 0, 0
	for _, e := range entries {
		items, err := e.items(tracked)
		if err != nil {
			return fmt.Errorf("list tracked files: %w", err)
		}
		if count += len(items) * e.Contest.Size(); count > maxTasks {
			refuseCount(file, e.Line)
			break
		}
		t := newTemplate(e)
		if size += t.size(items) * e.Contest.Size(); size > maxExpanded {
			file.Errorf(e.Line, "the tasks' text expands past the limit of %s", humanize.IBytes(maxExpanded))
			break
		}
		t.fillInputs()
		for _, item := range items {
			e.tasks = append(e.tasks, t.fill(item))
		}
	}
	return file.Err()
}

func refuseCount(file *yamlfile.File, line int) {
	file.Errorf(line, "more tasks than the limit of %s", humanize.Comma(maxTasks))
}

// items returns an item for each task of e: "" for a task without each.
func (e *entry) items(tracked func() (tree, error)) ([]string, error) {
	if e.each == nil {
		return []string{""}, nil
	}
	switch listed := e.each.List(); {
	case len(listed) == 0:
		e.each.Errorf("the list is empty")
		return nil, nil
	case e.each.IsList():
		items := make([]string, len(listed))
		for i, v := range listed {
			items[i] = e.inputs.item(v)
		}
		return items, nil
	}
	pattern := strings.TrimSpace(e.inputs.item(*e.each))
	if pattern == "" {
		return nil, nil
	}
	t, err := tracked()
	if err != nil {
		return nil, err
	}
	items, err := t.glob(pattern)
	if err != nil {
		e.each.Errorf("%q is not a valid glob", pattern)
	} else if len(items) == 0 {
		e.each.Errorf("%q matches no committed file or folder; globs start at the repository's root", pattern)
	}
	return items, nil
}

// template is a task whose texts for people and models are cut where an item goes.
type template struct {
	task                    Task
	prompt, message, advice []string
	inputs                  inputs
}

func newTemplate(e *entry) template {
	cut := func(text string) []string {
		if e.each == nil {
			return []string{text}
		}
		return placeholder.Split(text, -1)
	}
	return template{e.Task, cut(e.Prompt), cut(e.Message), cut(e.Contest.Advice), e.inputs}
}

// fillInputs comes after the cutting, so that neither an input nor an item is read as a placeholder.
func (t template) fillInputs() {
	for _, pieces := range [][]string{t.prompt, t.message, t.advice} {
		for i, piece := range pieces {
			pieces[i] = t.inputs.fill(piece)
		}
	}
}

// size returns about how many bytes of text the tasks for items would hold.
func (t template) size(items []string) int {
	fixed := len(t.task.ID) + len(t.task.Run) + len(t.task.Prompt) + len(t.task.Agent) +
		len(t.task.Model) + len(t.task.Check) + len(t.task.Message)
	fixed += t.inputs.growth(t.task.Prompt, t.task.Message, t.task.Contest.Advice) + len(t.task.Flow.Schema) + len(t.task.Contest.Advice)
	for _, text := range slices.Concat(t.task.Needs, t.task.Flow.Inputs) {
		fixed += len(text)
	}
	pasted := len(t.prompt) + len(t.message) + len(t.advice) - 1
	for _, dir := range t.task.Paths {
		fixed, pasted = fixed+len(dir), pasted+strings.Count(dir, "{{")
	}
	size := 0
	for _, item := range items {
		size += fixed + len(item)*pasted
	}
	return size
}

func (t template) fill(item string) Task {
	task := t.task
	task.Prompt, task.Message, task.Contest.Advice = strings.Join(t.prompt, item), strings.Join(t.message, item), strings.Join(t.advice, item)
	if item != "" {
		task.ID, task.Group, task.Item = task.ID+"/"+item, task.ID, item
		task.Paths = slices.Clone(task.Paths)
		for i, dir := range task.Paths {
			task.Paths[i] = placeholder.ReplaceAllLiteralString(dir, item)
		}
	}
	return task
}
