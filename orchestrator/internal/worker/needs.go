package worker

import (
	"fmt"
	"slices"
	"strings"

	"coppice/agents"
)

// resultsBytes of results fit in a variable, and leave a model room to work.
const resultsBytes = 60 << 10

// results tells how the tasks that this one needs ended.
func (a *attempt) results() string {
	var text strings.Builder
	share := a.resultsShare()
	for _, need := range a.Needs {
		fmt.Fprintf(&text, "%q: %s\n", need.ID, need.Fate)
		if result := agents.Quote(need.Result); need.Result != "" {
			if len(result) > share {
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

// resultsShare is where results are cut. Short ones leave their room to the others.
func (a *attempt) resultsShare() int {
	sizes := make([]int, len(a.Needs))
	for i, need := range a.Needs {
		sizes[i] = len(agents.Quote(need.Result))
	}
	slices.Sort(sizes)
	room := resultsBytes
	for i, size := range sizes {
		if share := room / (len(sizes) - i); size > share {
			return share
		}
		room -= size
	}
	return resultsBytes
}

func (a *attempt) resultsInput() agents.Input {
	return agents.Input{ID: "needs", Text: "Your task needed others. This is how they ended, and what they reported:\n\n" + a.results()}
}
