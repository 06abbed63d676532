package worker

import (
	"fmt"
	"strings"

	"coppice/agents"
)

// resultsBytes of results fit in a variable, and leave a model room to work.
const resultsBytes = 60 << 10

// results tells how the tasks that this one needs ended.
func (a *attempt) results() string {
	var text strings.Builder
	for _, need := range a.Needs {
		fmt.Fprintf(&text, "%q: %s\n", need.ID, need.Fate)
		if result := agents.Quote(need.Result); need.Result != "" {
			if share := resultsBytes / len(a.Needs); len(result) > share {
				result = strings.ToValidUTF8(result[:share], "") + "…"
			}
			text.WriteString(result + "\n")
		}
	}
	if a.MoreNeeds > 0 {
		fmt.Fprintf(&text, "and %d more\n", a.MoreNeeds)
	}
	return strings.ReplaceAll(text.String(), "\x00", "")
}

func (a *attempt) resultsInput() agents.Input {
	return agents.Input{ID: "needs", Text: "Your task needed others. This is how they ended, and what they reported:\n\n" + a.results()}
}
