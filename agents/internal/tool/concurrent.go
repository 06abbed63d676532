package tool

// Concurrent reports whether calls of t may run beside one another.
func (t Tool) Concurrent() bool { return t.spec.Concurrent }
