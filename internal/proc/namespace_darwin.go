package proc

import (
	"errors"
	"os/exec"
)

// InNamespace reports false: only Linux has namespaces.
func InNamespace() bool { return false }

func isolate(*exec.Cmd) error { return errors.ErrUnsupported }

func start(cmd *exec.Cmd) error { return cmd.Start() }
