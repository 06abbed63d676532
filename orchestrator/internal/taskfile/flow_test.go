package taskfile_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"coppice/orchestrator/internal/taskfile"
)

func TestInputsStayText(t *testing.T) {
	t.Parallel()
	tasks, err := taskfile.Parse("f", []byte(`
inputs: {a: , b: {default: old}, c: {default: 007}}
tasks:
  - {id: t, each: ["{{inputs.a}}"], prompt: "{{ inputs.a }} {{item}} {{inputs.b}} {{inputs.c}}", check: x}
`), taskfile.Options{Inputs: map[string]string{"a": "{{item}}{{inputs.b}}$1"}, EarlierInputs: map[string]string{"a": "x", "b": "earlier", "gone": "x"}})
	if err != nil {
		t.Fatal(err)
	}
	if got := tasks[0].Prompt; got != "{{item}}{{inputs.b}}$1 {{item}}{{inputs.b}}$1 earlier 007" {
		t.Errorf("the prompt is %q", got)
	}
	if got := tasks[0].Flow.Inputs; !slices.Equal(got, []string{"COPPICE_INPUT_A={{item}}{{inputs.b}}$1", "COPPICE_INPUT_B=earlier", "COPPICE_INPUT_C=007"}) {
		t.Errorf("the variables are %q", got)
	}
	if tasks, err = parse(`[{id: t, run: 'echo ${{ inputs.a }}', prompt: '{{inputs.a}}'}]`); err != nil || tasks[0].Prompt != "{{inputs.a}}" {
		t.Errorf("without inputs: %v, %v", tasks, err)
	}
}

func TestATestersPromptIsFilledLikeTheTasks(t *testing.T) {
	t.Parallel()
	const file = "inputs: {a: {default: pytest}}\ntasks: [{id: t, each: [x], prompt: p, candidates: 2, tester: {prompt: '%s'}}]"
	if tasks, err := parse(fmt.Sprintf(file, "{{item}} with {{inputs.a}}")); err != nil || tasks[0].Contest.Advice != "x with pytest" {
		t.Errorf("got %v, %v", tasks, err)
	}
	if _, err := parse(fmt.Sprintf(file, "{{inputs.b}}")); err == nil {
		t.Error("an unknown input was accepted")
	}
}

func TestSchemaKeepsItsTypes(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		`[{"id": "t", "prompt": "p", "document": {"const": "1", "minItems": 1, "uniqueItems": true}}]`,
		`[{id: t, prompt: p, document: {<<: {const: "1"}, minItems: 1, uniqueItems: true}}]`,
	} {
		if tasks, err := parse(text); err != nil || tasks[0].Flow.Schema != `{"const":"1","minItems":1,"uniqueItems":true}` {
			t.Errorf("%s: %v, %v", text, tasks, err)
		}
	}
}

func TestCandidatesTakeTheirRunnersModels(t *testing.T) {
	t.Parallel()
	if _, err := parse(`[{id: t, prompt: p, runner: claude, candidates: [bad, {model: bad}]}]`); err != nil {
		t.Error(err)
	}
}

func TestWorkflowMistakes(t *testing.T) {
	t.Parallel()
	const inputs = "inputs: {a: {default: }}\ntasks: "
	large := "inputs: {a: {default: " + strings.Repeat("x", 100<<10) + "}}\ntasks: "
	for text, want := range map[string]string{
		`[{id: t, prompt: p, candidates: 1}]`:                                       "from 2 to 20",
		`[{id: t, prompt: p, candidates: [opus]}]`:                                  "from 2 to 20",
		`[{id: t, prompt: p, candidates: [opus, bad]}]`:                             "not known",
		`[{id: t, prompt: p, candidates: [opus, {moddel: x}]}]`:                     `"model"`,
		`[{id: t, run: x, candidates: 2}]`:                                          "with a prompt",
		`[{id: t, prompt: p, tester: {model: opus}}]`:                               "has none",
		`[{id: t, prompt: p, candidates: 2, document: tasks}]`:                      "cannot have both",
		`[{id: t, prompt: p, candidates: 2}, {id: t/tests, run: x}]`:                "taken by the candidates",
		`[{id: t, prompt: p, document: design}]`:                                    "JSON Schema",
		`[{id: t, prompt: p, document: {requierd: [a]}}]`:                           `"requierd" is no keyword`,
		`[{id: t, prompt: p, document: {items: {type: text}}}]`:                     `"text" is no type`,
		`[{id: t, prompt: p, document: {pattern: "("}}]`:                            "not a JSON Schema",
		`[{id: t, prompt: p, document: {$ref: "#"}}]`:                               "no $ref",
		`[{id: t, prompt: p, tasks_from: u}]`:                                       `no task has the id "u"`,
		`[{id: t, prompt: p, tasks_from: u}, {id: u, prompt: p}]`:                   "document: tasks",
		`[{id: t, prompt: p, sends_back: u}, {id: u, run: x}]`:                      "no agent could mend",
		`[{id: t, prompt: p, sends_back: t}]`:                                       "cycle",
		inputs + `[{id: t, run: "echo {{inputs.a}}"}]`:                              `"$COPPICE_INPUT_A"`,
		inputs + `[{id: t, prompt: "{{inputs.b}}"}]`:                                `no input "b"`,
		inputs + `[{id: t, prompt: p, paths: ["{{inputs.a}}"]}]`:                    "only in prompt",
		inputs + `[{id: t, prompt: "{{inputs.a}}"}]`:                                "is empty",
		inputs + `[{id: t, run: x, each: "{{inputs.a}}"}]`:                          "is empty",
		"inputs: {A-b: }\ntasks: [{id: t, run: x}]":                                 "an input's name",
		"inputs: {a: {default: 1}}":                                                 "no tasks",
		large + `[{id: t, prompt: "` + strings.Repeat("{{inputs.a}}", 3000) + `"}]`: "expands past",
	} {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100s: got %.300v, want %q", text, err, want)
		}
	}
}
