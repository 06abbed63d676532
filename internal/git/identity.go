package git

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// identities remembers the latest signatures for a moment.
type identities struct {
	mu     sync.Mutex
	latest identity
}

type identity struct {
	author, committer string
	env               []string
	expires           time.Time
}

// bearsOnIdentity leaves out the variables in which tasks and the queue differ, so that they share an answer.
var bearsOnIdentity = regexp.MustCompile(`^(GIT_|(EMAIL|HOME|XDG_CONFIG_HOME|TZ|PATH)=)`)

// identity returns who signs new commits. Its times may be a second old.
func (r Repo) identity(ctx context.Context) (who identity, err error) {
	i := &identities{}
	if r.writers != nil {
		i = &r.writers.identities
	}
	who.env = slices.DeleteFunc(slices.Clone(r.env), func(variable string) bool { return !bearsOnIdentity.MatchString(variable) })
	i.mu.Lock()
	defer i.mu.Unlock()
	if time.Now().Before(i.latest.expires) && slices.Equal(i.latest.env, who.env) {
		return i.latest, nil
	}
	if who.author, who.committer, err = r.askIdentity(ctx); err == nil {
		who.expires = time.Now().Add(time.Second)
		i.latest = who
	}
	return who, err
}

// askIdentity returns the user's "Name <email> time zone", or Coppice's if they have none.
func (r Repo) askIdentity(ctx context.Context) (author, committer string, err error) {
	for _, env := range [][]string{nil, ownIdentity} {
		if author, err = chomp(r.do(ctx, call{args: []string{"var", "GIT_AUTHOR_IDENT"}, env: env})); err == nil {
			committer, err = chomp(r.do(ctx, call{args: []string{"var", "GIT_COMMITTER_IDENT"}, env: env}))
		}
		if !said(err, noIdentity) {
			break
		}
	}
	return author, committer, err
}

var identNoise = regexp.MustCompile("[<>\n\x00]")

// signatureFor returns signature with the name and address of who, if that has a name.
func signatureFor(who, signature string) string {
	name, email, ok := strings.Cut(who, "<")
	if name = strings.TrimSpace(identNoise.ReplaceAllString(name, "")); !ok || name == "" {
		return signature
	}
	return name + " <" + identNoise.ReplaceAllString(email, "") + signature[strings.LastIndex(signature, ">"):]
}

var (
	noIdentity  = regexp.MustCompile(`identity unknown|empty ident name|unable to auto-detect email|auto-detection is disabled`)
	ownIdentity = []string{
		"GIT_AUTHOR_NAME=Coppice", "GIT_AUTHOR_EMAIL=coppice@localhost",
		"GIT_COMMITTER_NAME=Coppice", "GIT_COMMITTER_EMAIL=coppice@localhost",
	}
)
