package agents

import "coppice/agents/internal/chat"

// Quote sets off somebody else's text for a model. Every line begins with "| ",
// so none can pass for the words around the quotation.
func Quote(text string) string { return chat.Quote(text) }
