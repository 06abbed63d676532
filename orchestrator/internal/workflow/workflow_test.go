package workflow_test

import (
	"fmt"
	"strings"
	"testing"

	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/workflow"
)

func TestRank(t *testing.T) {
	t.Parallel()
	// A candidate is the letters of the tests that it passed, or - if it is out.
	for _, c := range []struct{ name, candidates, want string }{
		{"agreement outweighs a bad test", "abc,ab,ab", "3 4* 4"},
		{"tests outweigh a wrong majority", "a,a,a,abcd", "3 3 3 4*"},
		{"a group passed the same tests, not as many", "ab,cd,abc", "2 2 3*"},
		{"of equal scores, more tests win", "a,a,bc", "2 2 2*"},
		{"then the first", "a,b", "1* 1"},
		{"none passes", "-,,", "0 0* 0"},
		{"all are out", "-,-", "0 0"},
	} {
		var standings []record.Standing
		for letters := range strings.SplitSeq(c.candidates, ",") {
			standing := record.Standing{Passed: strings.Split(letters, "")}
			if letters == "-" {
				standing = record.Standing{Out: "failed"}
			}
			standings = append(standings, standing)
		}
		chosen := workflow.Rank(standings)
		var got []string
		for i, s := range standings {
			if got = append(got, fmt.Sprint(s.Score)); s.Chosen && i == chosen {
				got[i] += "*"
			}
		}
		if text := strings.Join(got, " "); text != c.want || chosen >= 0 != strings.Contains(text, "*") {
			t.Errorf("%s: got %s and %d, want %s", c.name, text, chosen, c.want)
		}
	}
}

func TestEntrants(t *testing.T) {
	t.Parallel()
	contest := workflow.Contest{Candidates: []workflow.Entrant{{Runner: "codex"}, {Model: "opus"}, {}}}
	var got []string
	for _, spec := range contest.Expand(record.Spec{ID: "t", Group: "g", Prompt: "p", Model: "haiku"}) {
		got = append(got, strings.Join([]string{spec.ID, spec.Group, spec.Runner, spec.Model}, ":"))
	}
	want := "t:g:codex: t/tests:::haiku t/candidate-1::codex: t/candidate-2:::opus t/candidate-3:::haiku t/trial-1::: t/trial-2::: t/trial-3:::"
	if text := strings.Join(got, " "); text != want || len(got) != contest.Size() {
		t.Errorf("got %s", text)
	}
}

func checkError(t *testing.T, input string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%.200s: got %v, want %q", input, err, want)
	}
}

func TestExtract(t *testing.T) {
	t.Parallel()
	flow := record.Flow{Document: record.CustomDocument, Schema: `{"type": "object", "required": ["a"]}`}
	for message, want := range map[string]string{
		` {"a": 1} `: "",
		"An example:\n```go\nx\n```\r\n```json\r\n{\"a\": 1}\r\n```\r\nThat is all.": "",
		"```\n{\"a\": 1}":                    "",
		"```\n{\"a\": 1}\n```\n```\n{}\n```": "does not fit",
		`null`:                               "does not fit",
		`Here: {"a": 1}`:                     "block of JSON",
		``:                                   "block of JSON",
		`{"a": "` + strings.Repeat("x", workflow.MaxDocumentBytes) + `"}`: "the limit",
	} {
		document, err := workflow.Extract(flow, message)
		if checkError(t, message, err, want); err == nil && document != `{"a": 1}` {
			t.Errorf("%q gave %q", message, document)
		}
	}
}

func TestPlans(t *testing.T) {
	t.Parallel()
	// A step is id:file:needs.
	for steps, want := range map[string]string{
		"a:x: b:y:a c:x:b":    "",
		"a:src: b:src2:":      "",
		"a:x: b:./x:":         `"a" and "b" would write "x"`,
		"a:src/: b:src/x.go:": `would write "src/x.go"`,
		"a:x:a":               "lead back",
		"a:x:b b:y:c c:z:b":   `"b" lead back`,
		"a:x:z":               "not among",
		"a:x: a:y:":           "two tasks",
		"A/b:x:":              `such as "a-b"`,
		"a:../x:":             "not a path",
		"":                    "lists 0 tasks",
		"a:a: b:b: c:c: d:d:": "from 1 to 3",
	} {
		var plan workflow.Plan
		for step := range strings.FieldsSeq(steps) {
			parts := strings.Split(step, ":")
			plan.Tasks = append(plan.Tasks, workflow.Step{ID: parts[0], Title: "t", Description: "d", Files: parts[1:2], Needs: strings.Fields(parts[2])})
		}
		checkError(t, steps, plan.Check(3), want)
	}
}

func TestTestsAndReports(t *testing.T) {
	t.Parallel()
	for document, want := range map[string]string{
		`{"tests": [{"name": "a", "command": "x"}]}`: "",
		`{"tests": []}`: "lists 0",
		`{"tests": [{"name": "a", "command": "x"}, {"name": "b", "command": "x "}]}`: "of its own",
		`{"tests": [{"name": "a", "command": " "}]}`:                                 "of its own",
	} {
		checkError(t, document, workflow.Read[workflow.Tests](document).Check([]string{"src/ParseBlindTest.java"}), want)
	}
	for document, want := range map[string]string{
		`{"ran": ["x"], "failures": [{"task": "g/a", "reproduce": "x", "expected": "1", "actual": "2"}]}`: "",
		`{"ran": ["x"], "failures": [{"task": "a", "reproduce": "x", "expected": "1", "actual": "1"}]}`:   "differs",
		`{"ran": [], "failures": []}`: "no command",
	} {
		_, err := workflow.Read[workflow.Report](document).ByTask("g", []string{"g/a"})
		checkError(t, document, err, want)
	}
}
