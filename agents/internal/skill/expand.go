package skill

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"coppice/internal/lazy"
)

// Call is one use of a skill.
type Call struct {
	Arguments string
	// ProjectDir and Session are ${CLAUDE_PROJECT_DIR} and ${CLAUDE_SESSION_ID}.
	ProjectDir, Session string
	// Run judges and runs a command of the skill's text, and returns its output.
	// An error ends the expansion.
	Run func(command string) (string, error)
}

var (
	embedded    = lazy.Regexp("(?ms)^[ \t]*```![ \t]*\n(.*?)\n[ \t]*```[ \t]*$|(?:^|[ \t])(!`[^`\n]+`)")
	placeholder = lazy.Regexp(`[\\$]?\$(?:\{CLAUDE_\w+\}|ARGUMENTS\[\d+\]|\w+)`)
	argument    = lazy.Regexp(`"([^"]*)"|'([^']*)'|(\S+)`)
)

// Expand returns the skill's text with its placeholders filled and its commands replaced by their
// output. Commands are found first, and neither arguments nor output are read again, so
// neither can add one. Inside a command, an argument is quoted.
func (s Skill) Expand(c Call) (string, error) {
	e := expansion{skill: s, call: c}
	for _, match := range argument().FindAllStringSubmatch(c.Arguments, -1) {
		e.words = append(e.words, match[1]+match[2]+match[3])
	}
	var out strings.Builder
	fmt.Fprintf(&out, "This skill's files are in %s\n\n", filepath.Dir(s.Source))
	done := 0
	for _, at := range embedded().FindAllStringSubmatchIndex(s.body, -1) {
		start, command := at[0], ""
		if at[2] >= 0 {
			command = s.body[at[2]:at[3]]
		} else {
			start, command = at[4], s.body[at[4]+len("!`"):at[5]-len("`")]
		}
		output, err := e.run(command)
		if err != nil {
			return "", fmt.Errorf("skill %s: run `%s`: %w", s.Name, command, err)
		}
		out.WriteString(e.fillText(s.body[done:start]) + strings.TrimRight(output, "\n"))
		done = at[1]
	}
	out.WriteString(e.fillText(s.body[done:]))
	if !e.usedArguments && len(e.words) > 0 {
		out.WriteString("\n\nARGUMENTS: " + c.Arguments)
	}
	return out.String(), nil
}

type expansion struct {
	skill         Skill
	call          Call
	words         []string
	usedArguments bool
}

// value is what a placeholder stands for: text, which is words where a shell would split it.
type value struct {
	text       string
	words      []string
	isArgument bool
}

func (e *expansion) run(command string) (string, error) {
	command, err := e.fillCommand(command)
	if err != nil {
		return "", err
	}
	return e.call.Run(command)
}

func (e *expansion) fillText(text string) string {
	return placeholder().ReplaceAllStringFunc(text, func(spelled string) string {
		if v, ok := e.lookUp(spelled); ok {
			return v.text
		}
		return spelled
	})
}

// lookUp leaves alone what is escaped or unknown, such as $HOME or a price.
func (e *expansion) lookUp(spelled string) (value, bool) {
	variables := map[string]string{
		"${CLAUDE_SKILL_DIR}": filepath.Dir(e.skill.Source), "${CLAUDE_PLUGIN_ROOT}": e.skill.PluginDir,
		"${CLAUDE_PROJECT_DIR}": e.call.ProjectDir, "${CLAUDE_SESSION_ID}": e.call.Session,
	}
	if text := variables[spelled]; text != "" {
		return value{text: text, words: []string{text}}, true
	}
	name, _ := strings.CutPrefix(spelled, "$")
	v := value{isArgument: true}
	index, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(name, "ARGUMENTS["), "]"))
	if err != nil {
		index = slices.Index(e.skill.arguments, name)
	}
	switch {
	case name == "ARGUMENTS":
		v.text, v.words = e.call.Arguments, e.words
	case index >= 0 && index < len(e.words):
		v.text, v.words = e.words[index], e.words[index:index+1]
	case index < 0 || name == strconv.Itoa(index) || strings.HasPrefix(name, "0"):
		return value{}, false
	}
	e.usedArguments = true
	return v, true
}
