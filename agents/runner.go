package agents

import "time"

// Runner is another vendor's program that drives an agent in place of the built-in loop.
type Runner struct {
	// Name is the user's. Kind is claude, codex, acp or command.
	Name, Kind string
	// Command is the program and its arguments. For the kind command it is a template.
	Command []string
	// Env adds to the run's environment.
	Env []string
	// Files are gitignore patterns for what the program writes for itself, beyond those that its kind is known for.
	Files []string
	// Model is used when neither the task nor its type names one.
	Model string
	// Silence is how long the program may print nothing.
	Silence time.Duration
}
