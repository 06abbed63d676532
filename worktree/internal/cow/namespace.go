package cow

import (
	"context"
	"os"

	"coppice/internal/proc"
)

const probeArgument = "__probe-overlay"

// Any program that imports this package can be its own probe.
func init() {
	if len(os.Args) != 3 || os.Args[1] != probeArgument {
		return
	}
	if _, err := ProbeOverlay(os.Args[2]); err != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

// ProbeNamespace tries an overlay below dir in a new user namespace. Some systems let one be made, but give no powers in it.
func ProbeNamespace(ctx context.Context, l proc.Launcher, dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return proc.Run(ctx, l, proc.Command{Args: []string{self, probeArgument, dir}, Dir: "/", Namespace: true})
}
