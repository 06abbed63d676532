//go:build !killpoints

// Package killpoint names the moments around each write to git and to the
// store, so that the crash test can kill the daemon at exactly those.
package killpoint

// Reach does nothing unless the binary is built with the killpoints tag.
func Reach(string) {}
