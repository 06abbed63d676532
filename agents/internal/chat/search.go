package chat

// Search asks for the provider's own web search. The reply has a BlockSource for each page that it found.
type Search struct {
	// Allowed and Blocked are domains. A provider may ignore them.
	Allowed, Blocked []string
}
