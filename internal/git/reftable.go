package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// In a reftable repository a worktree's HEAD, its reflog and refs such as CHERRY_PICK_HEAD are in
// tables, which only git reads. They are never changed, and tableList names those that count.
const (
	tableFolder = "reftable"
	tableList   = tableFolder + "/tables.list"
)

func (a Admin) hasTables() bool { return exists(a.Path(tableFolder)) }

// HeadFiles lists the files that hold HEAD and its reflog, in the order in which to put them back.
func (a Admin) HeadFiles() (names []string) {
	for table := range strings.FieldsSeq(a.read(tableList)) {
		names = append(names, filepath.Join(tableFolder, filepath.Base(table)))
	}
	return append(names, tableList, "HEAD", "logs/HEAD")
}

// restartTables leaves a worktree no ref of its own but HEAD, at commit.
func (r Repo) restartTables(ctx context.Context, commit string) error {
	folder := Admin(r.gitDir).Path(tableFolder)
	if err := errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o777)); err != nil {
		return err
	}
	_, err := r.do(ctx, call{args: []string{"update-ref", "--create-reflog", "--no-deref", "HEAD", commit}, write: "set-head"})
	return err
}

// tableLog returns HEAD's reflog in the form of logs/HEAD, less our own moves, which have no message.
func (r Repo) tableLog(ctx context.Context) (string, error) {
	out, err := r.run(ctx, "log", "--walk-reflogs", "--no-show-signature", "-z", "--format=%H\t%gs", "HEAD", "--")
	if err != nil {
		if _, unborn := r.Resolve(ctx, "HEAD"); errors.Is(unborn, ErrNotFound) { // git then shows no reflog
			return "", nil
		}
		return "", err
	}
	var log strings.Builder
	from := ""
	for _, entry := range slices.Backward(splitZ(out)) {
		to, why, _ := strings.Cut(entry, "\t")
		if why != "" {
			log.WriteString(from + " " + entry + "\n")
		}
		from = to
	}
	return log.String(), nil
}
