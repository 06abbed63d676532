package yamlfile

import (
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	nullTag  = "!!null"
	textTag  = "!!str"
	mergeTag = "!!merge"

	// Aliases may add aliasGrowth times the file's size limit, with each node
	// counted as nodeWeight bytes beside its text.
	aliasGrowth = 16
	nodeWeight  = 32
)

// issueNumber matches the comment that YAML makes of the end of "message: Fix #12".
var issueNumber = regexp.MustCompile(`^#\d`)

func (f *File) parseYAML(text string, limit int) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			f.explainSyntax(text, err)
			return
		}
		switch root := document.Content[0]; {
		case root.Tag == nullTag: // such as what follows a closing "---"
		case f.root.Tag != nullTag:
			f.Errorf(document.Line, `a second document starts here; remove the "---" and join the two`)
			return
		default:
			f.root = root
		}
	}
	in := inspector{file: f, bangs: findBangs(text), weights: map[*yaml.Node]int{}, allowance: aliasGrowth * limit}
	in.weigh(f.root)
}

// inspector refuses valid YAML that would mislead or exhaust its reader.
type inspector struct {
	file      *File
	bangs     map[position]bool
	weights   map[*yaml.Node]int // of the anchored nodes that are complete
	allowance int                // what aliases may still add
}

// weigh inspects n and returns its size with aliases expanded, in linear time.
func (in *inspector) weigh(n *yaml.Node) int {
	if in.allowance < 0 {
		return 0
	}
	if n.Kind == yaml.AliasNode {
		weight, complete := in.weights[n.Alias]
		if !complete {
			in.file.Errorf(n.Line, "alias *%s is inside its own anchor", n.Value)
		}
		if in.allowance -= weight; in.allowance < 0 {
			in.file.Errorf(n.Line, "aliases expand to too much data")
		}
		return weight
	}
	// YAML drops the "!" of `! grep x`, which would turn the command round.
	if in.bangs[position{n.Line, n.Column}] || n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!") {
		in.file.Errorf(n.Line, `YAML takes a leading "!" for a tag; put the value in quotes`)
	}
	if n.Kind == yaml.ScalarNode && n.Style == 0 && issueNumber.MatchString(n.LineComment) {
		in.file.Errorf(n.Line, "YAML takes %.20q for a comment; put the whole value in quotes", n.LineComment)
	}
	weight := nodeWeight + len(n.Value)
	for _, child := range n.Content {
		weight += in.weigh(child)
	}
	if n.Anchor != "" {
		in.weights[n] = weight
	}
	return weight
}

type position struct{ line, column int }

// findBangs locates each "! ", counting as the parser does. Nodes keep no other trace of that tag.
func findBangs(text string) map[position]bool {
	bangs := map[position]bool{}
	at := position{1, 1}
	for i, r := range text {
		switch {
		case strings.HasPrefix(text[i:], "\r\n"):
		case strings.ContainsRune("\n\r\u0085\u2028\u2029", r):
			at = position{at.line + 1, 1}
		case strings.HasPrefix(text[i:], "! "):
			bangs[at] = true
			fallthrough
		default:
			at.column++
		}
	}
	return bangs
}
