//go:build race

package worktree

func init() { raceDetector = true }
