package orchestrator

// Type is an agent definition.
type Type struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Tools       []string `json:"tools"`
	Source      string   `json:"source"`
	// ReadOnly withholds those of Tools that change anything.
	ReadOnly bool `json:"read_only"`
	// Model is "" when it is inherited.
	Model string `json:"model,omitempty"`
}

// Types lists the types that agents can have.
func (c *Client) Types() ([]Type, error) {
	s, err := c.loadKit()
	if err != nil {
		return nil, err
	}
	var types []Type
	for _, t := range s.kit.Types() {
		types = append(types, Type{
			Name: t.Name, Description: t.Description, Tools: append([]string{}, t.Tools...), Source: t.Source, ReadOnly: t.ReadOnly, Model: t.Model,
		})
	}
	return types, nil
}
