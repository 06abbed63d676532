package forge

import (
	"encoding/json"
	"regexp"
	"strconv"
)

var glab = tool{
	program:  "glab",
	homepage: "https://gitlab.com/gitlab-org/cli",
	address:  func(url string) string { return url },
	list: func(head, base string) call {
		return call{args: []string{"mr", "list", "--source-branch=" + head, "--target-branch=" + base, "--output=json"}}
	},
	parse: parseGlab,
	create: func(pr PullRequest, repository string) call {
		args := []string{"mr", "create", "--source-branch=" + pr.Head, "--target-branch=" + pr.Base, "--title=" + pr.Title, description(pr), "--yes"}
		if repository != "" {
			args = append(args, "--head="+repository) // or glab guesses it from the checkout's remotes
		}
		return call{args: args}
	},
	update: func(pr PullRequest, number int) call {
		return call{args: []string{"mr", "update", strconv.Itoa(number), "--title=" + pr.Title, description(pr)}}
	},
}

// special matches a line such as "/merge", which GitLab would obey as the user,
// and the description "-", for which glab opens an editor.
var special = regexp.MustCompile(`(?m)^/\w+(?:[ \t]|$)|\A-\z`)

// description escapes those with a backslash, which Markdown does not show.
func description(pr PullRequest) string {
	return "--description=" + special.ReplaceAllString(pr.Body, `\$0`)
}

func parseGlab(listing []byte) ([]opened, error) {
	var rows []struct {
		Number int    `json:"iid"`
		URL    string `json:"web_url"`
		Source int64  `json:"source_project_id"`
		Target int64  `json:"target_project_id"`
	}
	if err := json.Unmarshal(listing, &rows); err != nil {
		return nil, err
	}
	var found []opened
	for _, row := range rows {
		if row.Source == row.Target {
			found = append(found, opened{row.Number, row.URL})
		}
	}
	return found, nil
}
