package sandbox

import (
	"errors"
	"os"
	"path/filepath"

	"coppice/internal/proc"
)

// ownLoopback says that a sandbox's loopback is the machine's.
const ownLoopback = false

func remedy(error) string {
	return "sandbox-exec is part of macOS, but cannot start inside another sandbox"
}

// shield has nothing to do: the profile allows no tracing.
func shield() error { return nil }

// confine returns the arguments that run a program under p, and variables for its commands.
func confine(p Policy) (args, env []string, err error) {
	if p.Git.WorkTree != "" {
		git, err := proc.LookPath("git", p.Env)
		if err != nil {
			return nil, nil, err
		}
		bin := filepath.Join(p.Dir, "bin")
		if err := errors.Join(os.MkdirAll(bin, 0o700), os.WriteFile(filepath.Join(bin, "git"), []byte(gitShim(git, p.Git)), 0o700)); err != nil {
			return nil, nil, err
		}
		env = []string{"PATH=" + bin + ":" + proc.Getenv(p.Env, "PATH")}
	}
	return []string{"/usr/bin/sandbox-exec", "-p", seatbeltProfile(p)}, env, nil
}
