package orchestrator

import (
	"cmp"

	"coppice/orchestrator/internal/authority"
)

// Trust says what the repository's files would widen, and whether they may.
type Trust struct {
	Trusted bool     `json:"trusted"`
	Grants  []string `json:"grants"`
	// New holds the grants that have not been trusted. Any of them suspends all.
	New []string `json:"new"`
}

// Trust reads the repository's files, and changes nothing.
func (c *Client) Trust() (Trust, error) {
	s, err := c.load(c.options.Flags)
	if err = cmp.Or(err, c.checkDeclared()); s.kit != nil {
		for _, text := range s.kit.Warnings() { // what is left out is not among the grants
			c.options.Warn(text)
		}
	}
	return Trust{
		Trusted: s.standing.Trusted(), Grants: append([]string{}, s.standing.Grants...), New: append([]string{}, s.standing.New...),
	}, cmp.Or(err, badInput(s.kitErr))
}

// Grant trusts exactly these grants, which a person has seen, in place of any before.
func (c *Client) Grant(grants []string) error {
	return c.place.Amend(func(ledger *authority.Ledger) { ledger.Trusted = grants })
}

// Revoke withdraws trust, and all that was approved for good.
func (c *Client) Revoke() error {
	return c.place.Amend(func(ledger *authority.Ledger) { ledger.Trusted, ledger.Approved = nil, nil })
}
