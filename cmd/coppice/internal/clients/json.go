package clients

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const space = " \t\r\n"

func addServer(text string) (string, error) {
	if gjson.Get(text, "mcpServers.coppice").Exists() {
		return text, checkJSON(text)
	}
	return insert(text, []string{"mcpServers", "coppice"}, encode(server{"coppice", []string{"mcp"}}))
}

var ownHook = regexp.MustCompile(`(^|/)coppice'? hook$`)

func addHooks(text string) (_ string, err error) {
	for _, event := range hookEvents {
		commands := gjson.Get(text, "hooks."+event+".#.hooks.#.command|@flatten").Array()
		if slices.ContainsFunc(commands, func(c gjson.Result) bool { return ownHook.MatchString(c.String()) }) {
			continue
		}
		if text, err = insert(text, []string{"hooks", event, ""}, encode(groupOf("coppice hook"))); err != nil {
			return "", err
		}
	}
	return text, checkJSON(text)
}

func checkJSON(text string) error {
	var object map[string]json.RawMessage
	err := json.Unmarshal([]byte(text), &object)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d is not valid JSON, which has no comments or trailing commas: %w", 1+strings.Count(text[:syntax.Offset], "\n"), err)
	} else if err != nil || object == nil {
		return errors.New("it must hold a JSON object")
	}
	return nil
}

// insert adds value at path, in which "" stands for the end of a list. It makes
// what is missing on the way, and keeps every byte that is there.
func insert(text string, path []string, value string) (string, error) {
	if strings.Trim(text, space) == "" {
		text = "{\n}\n"
	}
	if err := checkJSON(text); err != nil {
		return "", err
	}
	start, end, depth := len(text)-len(strings.TrimLeft(text, space)), len(strings.TrimRight(text, space)), 0
	for ; depth < len(path)-1; depth++ {
		found := gjson.Get(text, strings.Join(path[:depth+1], "."))
		if !found.Exists() {
			break
		}
		if wantsList := path[depth+1] == ""; wantsList && !found.IsArray() || !wantsList && !found.IsObject() {
			return "", fmt.Errorf("%s has the wrong type of value", strings.Join(path[:depth+1], "."))
		}
		start, end = found.Index, found.Index+len(found.Raw)
	}
	for _, key := range slices.Backward(path[depth+1:]) {
		if key == "" {
			value = "[" + value + "]"
		} else {
			value = "{" + encode(key) + ":" + value + "}"
		}
	}
	return appendTo(text, start, end, path[depth], value), nil
}

var firstIndent = regexp.MustCompile(`\n([ \t]+)[^\s]`)

// appendTo adds a member to the object or list text[start:end], laid out as the file is.
func appendTo(text string, start, end int, key, value string) string {
	last := len(strings.TrimRight(text[:end-1], space))
	newline, unit := newlineOf(text), "  "
	if found := firstIndent.FindStringSubmatch(text); found != nil {
		unit = found[1]
	}
	line := text[strings.LastIndexByte(text[:start], '\n')+1:]
	outer := line[:len(line)-len(strings.TrimLeft(line, " \t"))]

	var member bytes.Buffer
	member.WriteString("\n" + outer + unit)
	if key != "" {
		member.WriteString(encode(key) + ": ")
	}
	_ = json.Indent(&member, []byte(value), outer+unit, unit) // it was encoded here
	if !strings.Contains(text[last:end], "\n") {
		member.WriteString("\n" + outer)
	}
	comma := ","
	if last == start+1 {
		comma = ""
	}
	return text[:last] + comma + strings.ReplaceAll(member.String(), "\n", newline) + text[last:]
}
