package protocol

import (
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// Contest is what an attempt needs of the tasks that serve one with candidates.
type Contest struct {
	// A trial runs the tests that Document lists, with the files of Tests on top of Candidate.
	Candidate worktree.Change `json:"candidate"`
	Tests     worktree.Change `json:"tests"`
	Document  string          `json:"document"`
	// Winner is the candidate whose conversation the task carries on.
	Winner *record.TaskRef `json:"winner"`
}
