package workflow

import (
	"fmt"
	"strings"
)

const (
	maxTests = 50
	// testMark keeps a tester's files apart from the candidates', so that it cannot replace their work or their own tests.
	testMark = "blind"

	testsRules = `Every file that you leave must have "` + testMark + `" in its path, such as parse_` + testMark + `_test.go or tests/test_` + testMark + `_parse.py. ` +
		`Put that word in the names of test functions too, so that they cannot clash with a solution's own. ` +
		`Your files are added to each solution, and there each command is run by itself, from the repository's root. It passes if it exits with 0.`
)

// Tests is a tester's document.
type Tests struct {
	Tests []Test `json:"tests"`
}

// Test is one thing that a candidate passes or fails.
type Test struct {
	Name    string `json:"name" jsonschema:"What it checks, in a few words."`
	Command string `json:"command" jsonschema:"A shell command that runs this test alone."`
}

// Check says what is wrong with tests whose author changed paths.
func (d Tests) Check(paths []string) error {
	if len(d.Tests) == 0 || len(d.Tests) > maxTests {
		return fmt.Errorf("it lists %d tests; list from 1 to %d", len(d.Tests), maxTests)
	}
	names, commands := map[string]bool{}, map[string]bool{}
	for _, test := range d.Tests {
		command := strings.TrimSpace(test.Command)
		if blank(test.Name, command) || strings.Contains(command, "\x00") || names[test.Name] || commands[command] {
			return fmt.Errorf("the test %.80q needs a name and a command of its own", test.Name)
		}
		names[test.Name], commands[command] = true, true
	}
	for _, path := range paths {
		if !strings.Contains(strings.ToLower(path), testMark) {
			return fmt.Errorf("you changed %.200q, which has no %q in its path and could replace part of a solution; undo that, or rename the file", path, testMark)
		}
	}
	return nil
}
