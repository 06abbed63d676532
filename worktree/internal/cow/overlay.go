// Package cow makes trees of files that share their storage with another until
// they are written to: overlay mounts, and clones.
package cow

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"coppice/internal/disk"
)

// Overlay shows the files of Upper over those of Lower in Dir. Writes go to Upper.
type Overlay struct {
	Dir, Upper string
	// Work is a folder for the kernel's use, on the file system of Upper.
	Work string
	// Lower lists the layers that must not change, the topmost first.
	Lower []string
	// Rootless says that the layers' attributes are those of a mount without root.
	Rootless bool
}

// ProbeOverlay tries an overlay below dir, and reports whether it has to be a Rootless one.
func ProbeOverlay(dir string) (rootless bool, err error) {
	probe := filepath.Join(dir, ".probe-overlay")
	o := Overlay{Dir: probe + "/dir", Upper: probe + "/upper", Work: probe + "/work", Lower: []string{probe + "/lower"}}
	remove := func() error { return errors.Join(Detach(o.Dir), disk.Remove(probe)) }
	defer func() { _ = remove() }()
	if err := errors.Join(remove(), os.MkdirAll(o.Lower[0]+"/a/b", 0o700), os.Mkdir(o.Upper, 0o700)); err != nil {
		return false, err
	}
	o.Rootless = !isTrusted(probe)
	if err := o.Mount(); err != nil {
		return false, err
	}
	// A mount also succeeds on file systems that cannot record this.
	if err := errors.Join(os.RemoveAll(o.Dir+"/a"), os.Mkdir(o.Dir+"/a", 0o700)); err != nil {
		return false, fmt.Errorf("replace a folder in an overlay: %w", err)
	}
	if veil, err := o.Veil(o.Upper + "/a"); veil == "" {
		return false, errors.Join(errors.New("the file system cannot hold an overlay's attributes"), err)
	}
	return o.Rootless, nil
}
