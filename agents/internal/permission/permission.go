// Package permission decides which tool calls may run.
package permission

import (
	"cmp"
	"fmt"

	"coppice/agents/internal/tool"
)

// Mode is a permission mode. The empty one is acceptEdits; an unknown one allows only reading.
type Mode string

// Permit returns nil, or a refusal for the model to read.
func (m Mode) Permit(effect tool.Effect) error {
	m = cmp.Or(m, "acceptEdits")
	switch {
	case effect == tool.Harmless, m == "bypassPermissions", m == "bypass":
		return nil
	case effect == tool.RunsCommands:
		return fmt.Errorf("refused: permission mode %s does not let a model run commands. "+
			"The user can allow them with --permission-mode bypassPermissions. "+
			"Do not try again: go on with the other tools, and say in your report what you could not run", m)
	case m == "acceptEdits":
		return nil
	}
	return fmt.Errorf("refused: permission mode %s does not let a model change files. "+
		"The user can allow that with --permission-mode acceptEdits. "+
		"Do not try again: describe the change in your report", m)
}
