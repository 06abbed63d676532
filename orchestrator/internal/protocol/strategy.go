package protocol

import (
	"coppice/messaging"
	"coppice/worktree"
)

// Choose asks what the pool makes of a strategy.
const Choose messaging.Endpoint[worktree.Strategy, Choice] = "person.strategy"

// Choice is the strategy that slots get, and why. Without one, Why is the problem.
type Choice struct {
	Strategy worktree.Strategy `json:"strategy,omitempty"`
	Why      string            `json:"why"`
}
