// Package forge opens pull requests through the user's gh or glab, so that their
// logins and hosts hold and Coppice handles no token.
package forge

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"coppice/internal/proc"
	"coppice/orchestrator/internal/repository"
)

const (
	timeout       = 2 * time.Minute
	maxErrorBytes = 4 << 10
)

var printedURL = regexp.MustCompile(`https?://\S+/\d+`)

// Forge is one repository on GitHub or GitLab.
type Forge struct {
	tool       tool
	repository string // "" to let the tool choose among dir's remotes
	launcher   proc.Launcher
	env        []string
	dir        string
}

// PullRequest asks for the branch Head, already pushed, to be merged into Base.
type PullRequest struct{ Head, Base, Title, Body string }

// tool is what differs between gh and glab.
type tool struct {
	program, homepage string
	// address spells a repository's URL for --repo.
	address func(url string) string
	list    func(head, base string) call
	// parse reads what list printed. It drops pull requests from forks, whose
	// branches can have any name.
	parse  func(listing []byte) ([]opened, error)
	create func(pr PullRequest, repository string) call
	update func(pr PullRequest, number int) call
}

// call is one use of a tool. Text goes in as --flag=value, so it never becomes a flag.
type call struct {
	args  []string
	stdin string
}

type opened struct {
	number int
	url    string
}

// ForRemote returns the forge of a remote of repo, by its name.
func ForRemote(ctx context.Context, repo *repository.Repo, remote string, env []string, l proc.Launcher) (*Forge, error) {
	url, err := repo.RemoteURL(ctx, remote)
	if err != nil {
		return nil, err
	}
	return find(url, env, l, cmp.Or(repo.Root(), repo.CommonDir()))
}

// find picks the tool for a remote, to be run in dir, and starts nothing. A host
// named after GitHub or GitLab needs that forge's tool. Any other gets gh if it
// is installed, else glab.
func find(remoteURL string, env []string, l proc.Launcher, dir string) (*Forge, error) {
	host, repository := parseRemote(remoteURL)
	candidates := []tool{gh, glab}
	switch {
	case strings.Contains(host, "gitlab"), host != "" && host == gitLabHost(env):
		candidates = []tool{glab}
	case strings.Contains(host, "github"):
		candidates = []tool{gh}
	}
	var wanted []string
	for _, t := range candidates {
		if _, err := proc.LookPath(t.program, env); err == nil {
			return &Forge{tool: t, repository: t.address(repository), launcher: l, env: env, dir: dir}, nil
		}
		wanted = append(wanted, fmt.Sprintf("%s (%s)", t.program, t.homepage))
	}
	return nil, fmt.Errorf("a pull request needs %s on the PATH; install it and log in, or use --land branch", strings.Join(wanted, " or "))
}

// Open returns the URL of the open pull request from head to base, or "".
func (f *Forge) Open(ctx context.Context, head, base string) (url string, err error) {
	found, err := f.lookUp(ctx, head, base)
	return found.url, err
}

// Publish creates pr, or gives its title and body to the one that is open. Text
// past the forges' limits is cut.
func (f *Forge) Publish(ctx context.Context, pr PullRequest) (url string, err error) {
	pr = pr.fitted()
	found, err := f.lookUp(ctx, pr.Head, pr.Base)
	if err != nil {
		return "", err
	}
	if found.url != "" {
		if _, err := f.run(ctx, f.tool.update(pr, found.number)); err != nil {
			return "", fmt.Errorf("update %s: %w", found.url, err)
		}
		return found.url, nil
	}
	out, err := f.run(ctx, f.tool.create(pr, f.repository))
	if err != nil {
		return "", fmt.Errorf("create pull request: %w", err)
	}
	urls := printedURL.FindAll(out, -1)
	if len(urls) == 0 {
		return "", fmt.Errorf("create pull request: %s printed no URL, only %.200q", f.tool.program, out)
	}
	return string(urls[len(urls)-1]), nil // the title, which can hold URLs, comes first
}

func (f *Forge) lookUp(ctx context.Context, head, base string) (opened, error) {
	out, err := f.run(ctx, f.tool.list(head, base))
	if err != nil {
		return opened{}, fmt.Errorf("list pull requests: %w", err)
	}
	found, err := f.tool.parse(out)
	if err != nil {
		return opened{}, fmt.Errorf("list pull requests: read %s's answer: %w", f.tool.program, err)
	}
	if len(found) == 0 {
		return opened{}, nil
	}
	return found[0], nil
}

func (f *Forge) run(ctx context.Context, c call) ([]byte, error) {
	args := append([]string{f.tool.program}, c.args...)
	if f.repository != "" {
		args = append(args, "--repo="+f.repository)
	}
	var stdout bytes.Buffer
	stderr := proc.NewOutput(maxErrorBytes)
	err := proc.Run(ctx, f.launcher, proc.Command{
		Args: args,
		Dir:  f.dir,
		Env: slices.Concat(f.env, []string{
			"GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1", "GLAB_NO_PROMPT=1", "GLAB_CHECK_UPDATE=false",
			"GIT_TERMINAL_PROMPT=0", "NO_COLOR=1",
		}),
		Unset:  []string{"GH_FORCE_TTY", "CLICOLOR_FORCE"}, // they put colour in JSON
		Stdin:  strings.NewReader(c.stdin),
		Stdout: &stdout, Stderr: stderr,
		Timeout: timeout,
	})
	if err == nil {
		return stdout.Bytes(), nil
	}
	if said := strings.Join(strings.Fields(stderr.String()), " "); said != "" {
		err = fmt.Errorf("%w: %s", err, said)
	}
	return nil, fmt.Errorf("%s: %w", f.tool.program, err)
}
