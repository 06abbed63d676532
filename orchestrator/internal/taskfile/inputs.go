package taskfile

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"coppice/internal/suggest"
	"coppice/internal/yamlfile"
)

var (
	inputName        = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)
	inputPlaceholder = regexp.MustCompile(`\{\{\s*inputs\.([^{}\s]*)\s*\}\}`)
)

// maxInputs keeps all the inputs together within what a process may be given.
const maxInputs = 512 << 10

// Input is a value that a task file asks for.
type Input struct {
	Name, Description, Default string
	Required                   bool
	line                       int
}

// Header is what a task file says of itself.
type Header struct {
	Description string
	Inputs      []Input
}

var topKeys = []string{"tasks", "description", "inputs"}

// Describe reads a file's header, and not its tasks.
func Describe(name string, data []byte) (Header, error) {
	file, err := yamlfile.Parse(name, data, maxFileSize)
	if err != nil {
		return Header{}, err
	}
	fields, _ := file.Root().Fields(topKeys...)
	return readHeader(fields), file.Err()
}

func readHeader(fields map[string]yamlfile.Value) (h Header) {
	if description, given := fields["description"]; given && !description.IsNull() {
		h.Description = strings.TrimSpace(description.Text())
	}
	declared, given := fields["inputs"]
	if !given {
		return h
	}
	for name, v := range declared.Named() {
		if !inputName.MatchString(name) {
			v.Errorf("an input's name is a lower-case letter, and then up to 63 of those, digits and underscores")
		}
		input := Input{Name: name, Required: true, line: v.Line()}
		keys, _ := v.Fields("description", "default")
		if description, given := keys["description"]; given && !description.IsNull() {
			input.Description = strings.TrimSpace(description.Text())
		}
		if value, given := keys["default"]; given {
			if input.Required = false; !value.IsNull() {
				input.Default = value.Text()
			}
		}
		h.Inputs = append(h.Inputs, input)
	}
	return h
}

// inputs holds the value of each input that the file declares.
type inputs map[string]string

func (h Header) bind(file *yamlfile.File, o Options) inputs {
	values, total := inputs{}, 0
	for _, input := range h.Inputs {
		value, given := o.Inputs[input.Name]
		if !given {
			if value, given = o.EarlierInputs[input.Name]; !given {
				value = input.Default
			}
		}
		switch values[input.Name], total = value, total+len(value); {
		case input.Required && strings.TrimSpace(value) == "":
			file.Errorf(input.line, "%s", strings.TrimSuffix(fmt.Sprintf("the input %s has no value; give it with --input %[1]s=…: %s", input.Name, input.Description), ": "))
		case len(value) > maxArgument || total > maxInputs:
			file.Errorf(input.line, "the input %s passes the limit of %s for one, or %s for all", input.Name, humanize.IBytes(maxArgument), humanize.IBytes(maxInputs))
		case strings.Contains(value, "\x00"):
			file.Errorf(input.line, "the input %s holds a NUL", input.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o.Inputs)) {
		if _, declared := values[name]; !declared {
			file.Errorf(0, "%s", values.unknown(name))
		}
	}
	return values
}

func (in inputs) unknown(name string) string {
	names := slices.Sorted(maps.Keys(in))
	if nearest := suggest.Nearest(name, names); nearest != "" {
		return fmt.Sprintf("there is no input %.80q; did you mean %q?", name, nearest)
	} else if len(names) > 0 {
		return fmt.Sprintf("there is no input %.80q; there are %s", name, strings.Join(names, ", "))
	}
	return fmt.Sprintf("there is no input %.80q; the file declares none", name)
}

// check refuses placeholders that name no input, or that stand where they are not filled.
// In a file without inputs they are only text.
func (in inputs) check(key string, v yamlfile.Value) {
	if len(in) == 0 {
		return
	}
	for _, element := range v.List() {
		if element.IsMap() || element.IsList() || element.IsNull() {
			continue
		}
		for _, match := range inputPlaceholder.FindAllStringSubmatch(element.Text(), -1) {
			switch _, declared := in[match[1]]; {
			case !declared:
				element.Errorf("%s", in.unknown(match[1]))
			case key == "run" || key == "check":
				element.Errorf(`an input is never pasted into a command; use "$%s"`, variable(match[1]))
			case key != "prompt" && key != "message" && key != "each":
				element.Errorf("an input can stand only in prompt, message and each")
			default:
				continue
			}
			break
		}
	}
	if key == "prompt" && !v.IsMap() && !v.IsList() && in.growth(v.Text()) == 0 { // without one, the task would succeed with nothing done
		in.nonBlank(v)
	}
}

func (in inputs) nonBlank(v yamlfile.Value) string {
	text := v.Text()
	filled := in.fill(text)
	if filled != text && strings.TrimSpace(filled) == "" {
		v.Errorf("the value is empty, since its input is")
	}
	return filled
}

// share gives the entries that have a command the variables.
func (in inputs) share(entries []*entry) {
	var variables []string
	for _, name := range slices.Sorted(maps.Keys(in)) {
		variables = append(variables, variable(name)+"="+in[name])
	}
	for _, e := range entries {
		if e.Run != "" || e.Check != "" {
			e.Flow.Inputs = variables
		}
	}
}

// fill replaces the placeholders in one pass, so a value is never read as one.
func (in inputs) fill(text string) string {
	if len(in) == 0 {
		return text
	}
	return inputPlaceholder.ReplaceAllStringFunc(text, func(match string) string { return in[inputPlaceholder.FindStringSubmatch(match)[1]] })
}

// growth returns how many bytes fill would add to texts.
func (in inputs) growth(texts ...string) (bytes int) {
	if len(in) == 0 {
		return 0
	}
	for _, text := range texts {
		for _, match := range inputPlaceholder.FindAllStringSubmatch(text, -1) {
			bytes += len(in[match[1]])
		}
	}
	return bytes
}

// item returns a glob, or an item of a list, with its inputs.
func (in inputs) item(v yamlfile.Value) string {
	if text := v.NonBlank(); text == "" {
		return ""
	} else if in.growth(text) > maxArgument {
		v.Errorf("longer than the limit of %s", humanize.IBytes(maxArgument))
		return ""
	}
	return argument(v, in.nonBlank(v))
}

func variable(name string) string { return "COPPICE_INPUT_" + strings.ToUpper(name) }
