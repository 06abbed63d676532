package shell

import (
	"context"
	"slices"
	"strings"
	"time"

	"coppice/internal/lazy"
	"coppice/internal/proc"
)

// inertSetting matches git's settings that have no subcommand run a program. Aliases are followed in grading.
var inertSetting = lazy.Regexp(`^((user|author|committer|branch|alias|color|advice|init|pull|push)\..*|remote\..*\.(url|fetch)|` +
	`safe\.directory|extensions\.objectformat|gc\.auto|maintenance\.auto|commit\.gpgsign|` +
	`core\.(repositoryformatversion|bare|filemode|logallrefupdates|autocrlf|quotepath|sparsecheckout.*|hookspath))$`)

// GitReconfigured reports whether git in the sandbox has a setting that is not the user's
// and could run a program, as a diff driver or a filter does. What cannot be listed counts as one.
func (s *Shell) GitReconfigured(ctx context.Context) bool {
	if s.outside == nil {
		return false
	}
	inside, err := gitSettings(ctx, s.workspace)
	if err != nil || len(inside) == 0 {
		return err != nil
	}
	users, _ := gitSettings(ctx, s.outside) // without them, none inside is the user's
	return slices.ContainsFunc(inside, func(setting string) bool { return !slices.Contains(users, setting) })
}

// gitSettings leaves out the inert ones.
func gitSettings(ctx context.Context, l proc.Launcher) ([]string, error) {
	var out strings.Builder
	err := proc.Run(ctx, l, proc.Command{Args: []string{"git", "config", "-z", "--list"}, Stdout: &out, Timeout: time.Minute})
	return slices.DeleteFunc(strings.Split(out.String(), "\x00"), func(setting string) bool {
		key, _, _ := strings.Cut(setting, "\n")
		return key == "" || inertSetting().MatchString(key)
	}), err
}
