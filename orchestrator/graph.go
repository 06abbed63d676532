package orchestrator

import "context"

// Node is a task's place in the graph of its run.
type Node struct {
	ID string `json:"id"`
	// Group is the id before `each`.
	Group string `json:"group,omitempty"`
	// Needs names tasks and groups.
	Needs []string `json:"needs,omitempty"`
}

// Graph says what each task of a run needs.
func (c *Client) Graph(ctx context.Context, run string) ([]Node, error) {
	h, err := c.findHistory(ctx, run)
	if err != nil {
		return nil, err
	}
	nodes := []Node{}
	for i, spec := range h.Specs {
		if !h.States[i].Dropped {
			nodes = append(nodes, Node{ID: spec.ID, Group: spec.Group, Needs: spec.Needs})
		}
	}
	return nodes, nil
}
