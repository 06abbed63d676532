package forge

import (
	"encoding/json"
	"strconv"
	"strings"
)

var gh = tool{
	program:  "gh",
	homepage: "https://cli.github.com",
	address: func(url string) string {
		_, hostAndPath, _ := strings.Cut(url, "://") // gh documents HOST/OWNER/REPO
		return hostAndPath
	},
	list: func(head, base string) call {
		return call{args: []string{"pr", "list", "--head=" + head, "--base=" + base, "--state=open", "--json=number,url,isCrossRepository"}}
	},
	parse: parseGH,
	create: func(pr PullRequest, _ string) call {
		// With --head, gh neither pushes nor offers to fork.
		return call{[]string{"pr", "create", "--head=" + pr.Head, "--base=" + pr.Base, "--title=" + pr.Title, "--body-file=-"}, pr.Body}
	},
	update: func(pr PullRequest, number int) call {
		return call{[]string{"pr", "edit", strconv.Itoa(number), "--title=" + pr.Title, "--body-file=-"}, pr.Body}
	},
}

func parseGH(listing []byte) ([]opened, error) {
	var rows []struct {
		Number int    `json:"number"`
		URL    string `json:"url"`
		Fork   bool   `json:"isCrossRepository"`
	}
	if err := json.Unmarshal(listing, &rows); err != nil {
		return nil, err
	}
	var found []opened
	for _, row := range rows {
		if !row.Fork {
			found = append(found, opened{row.Number, row.URL})
		}
	}
	return found, nil
}
