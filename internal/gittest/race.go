//go:build race

package gittest

func init() { RaceDetector = true }
