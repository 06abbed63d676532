package authority

// TrustsNothing reports whether trust was never given, or has been withdrawn.
func (p Place) TrustsNothing() bool {
	ledger, err := p.readLedger()
	return err != nil || len(ledger.Trusted) == 0
}
