package cow

import "errors"

var errNoOverlay = errors.New("only Linux has overlays")

// Mount fails.
func (o Overlay) Mount() error { return errNoOverlay }

// Veil fails.
func (o Overlay) Veil(string) (string, error) { return "", errNoOverlay }

// IsMounted reports false.
func IsMounted(string) bool { return false }

// Unmount has nothing to do.
func Unmount(string) error { return nil }

// Detach has nothing to do.
func Detach(string) error { return nil }

func isTrusted(string) bool { return false }
