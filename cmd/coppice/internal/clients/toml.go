package clients

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// add appends a table, so comments and layout stay.
func (s codexServer) add(text string) (string, error) {
	if has, err := hasCodexServer(text); has || err != nil {
		return text, err
	}
	table := "[mcp_servers.coppice]\ncommand = \"coppice\"\nargs = [\"mcp\"]\nenv_vars = " + strings.ReplaceAll(encode(s.variables), ",", ", ") + "\n"
	if text != "" {
		table = "\n" + table
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		table = "\n" + table
	}
	text += strings.ReplaceAll(table, "\n", newlineOf(text))
	if _, err := hasCodexServer(text); err != nil {
		return "", errors.New("mcp_servers is an inline table, which cannot be added to; write it as [mcp_servers.NAME] tables")
	}
	return text, nil
}

func hasCodexServer(text string) (bool, error) {
	var config struct {
		Servers map[string]struct{} `toml:"mcp_servers"`
	}
	err := toml.Unmarshal([]byte(text), &config)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	_, has := config.Servers["coppice"]
	return has, err
}
