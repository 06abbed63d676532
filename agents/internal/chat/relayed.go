package chat

// The kinds of entry that only an agent on another vendor's program has.
const (
	KindConversation Kind = "conversation" // the program's own ID for it, and its folder in Body
	KindServed       Kind = "served"       // what is kept of a call that the program made of Coppice's tools
	KindReport       Kind = "report"       // the program has answered all inputs so far, last saying Body
)
