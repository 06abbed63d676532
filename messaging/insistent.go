package messaging

// Insistent returns the same connections as a bus on which every Call is wrapped in Insist.
func (b *Bus) Insistent() *Bus {
	insistent := *b
	insistent.insists = true
	return &insistent
}
