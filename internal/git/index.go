package git

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// WithModes returns c believing, or not, the executable bits of its files.
// Without it, core.fileMode decides, which describes the user's disk and not ours.
func (c Checkout) WithModes(believe bool) Checkout {
	c.fileMode = "core.fileMode=" + strconv.FormatBool(believe)
	return c
}

// Sparse returns c leaving off the disk what its info/sparse-checkout does not name.
func (c Checkout) Sparse() Checkout {
	c.sparse = true
	return c
}

// exactConfig turns off every setting that lets git overlook or leave out a file.
var exactConfig = []string{
	"core.sparseCheckout=false", "index.sparse=false", "core.splitIndex=false", "core.untrackedCache=false",
	"core.ignoreStat=false", "core.trustctime=true", "core.checkStat=default", "core.safecrlf=false",
	"index.skipHash=false", "checkout.workers=0",
}

// exact runs a call that reads or writes the index.
func (c Checkout) exact(ctx context.Context, run call) (string, error) {
	run.config = slices.Concat(exactConfig, run.config)
	if c.fileMode != "" {
		run.config = append(run.config, c.fileMode)
	}
	if c.sparse {
		run.config = append(run.config, "core.sparseCheckout=true", "core.sparseCheckoutCone=true")
	}
	return c.do(ctx, run)
}

func (c Checkout) change(ctx context.Context, stdin string, args ...string) error {
	_, err := c.exact(ctx, call{args: args, stdin: stdin, write: args[0]})
	return err
}

// Detach makes HEAD, the index and the tracked files those of commit, whatever they were. No branch moves.
func (c Checkout) Detach(ctx context.Context, commit string) error {
	return c.change(ctx, "", "checkout", "--quiet", "--force", "--detach", commit, "--")
}

// ForceFiles makes the index and the tracked files those of tree, whatever they were.
func (c Checkout) ForceFiles(ctx context.Context, tree string) error {
	return c.change(ctx, "", "read-tree", "--reset", "-u", tree)
}

// LoadIndex makes the index that of tree, and touches no file.
func (c Checkout) LoadIndex(ctx context.Context, tree string) error {
	return c.change(ctx, "", "read-tree", "--reset", tree)
}

// Clean removes what is neither in the index nor ignored.
func (c Checkout) Clean(ctx context.Context) error {
	return c.change(ctx, "", "clean", "-ffdq")
}

var unreadable = regexp.MustCompile(`could not open directory|Permission denied`)

// AddAll makes the index match the files. It fails where git would warn of a file it cannot read.
func (c Checkout) AddAll(ctx context.Context, removals bool) (err error) {
	var excluded []string
	if c.wary {
		if excluded, err = c.movePointers(ctx, removals); err != nil {
			return err
		}
	}
	mode := "--all"
	if !removals {
		mode = "--ignore-removal"
	}
	_, err = c.exact(ctx, call{args: append([]string{"add", mode, "--", ":/"}, excluded...), write: "add", durable: true, fatal: unreadable})
	return err
}

// WriteTree stores the index as a tree.
func (c Checkout) WriteTree(ctx context.Context) (string, error) {
	return chomp(c.exact(ctx, call{args: []string{"write-tree"}, write: "write-tree", durable: true}))
}

// SetEntries gives each edit's path its New entry in the index.
func (c Checkout) SetEntries(ctx context.Context, edits []Edit) error {
	if len(edits) == 0 {
		return nil
	}
	return c.change(ctx, indexInfo(edits), "update-index", "-z", "--index-info")
}

// indexInfo is the input of update-index --index-info for edits.
func indexInfo(edits []Edit) string {
	var records []string
	for _, edit := range removalsFirst(edits) {
		records = append(records, cmp.Or(edit.New.Mode, "0")+" "+cmp.Or(edit.New.ID, edit.Old.ID)+"\t"+edit.Path)
	}
	return joinZ(records)
}

// LeaveOut gives each edit's path its New entry in the index, as a file that a sparse checkout keeps off the disk.
func (c Checkout) LeaveOut(ctx context.Context, edits []Edit) error {
	if err := c.SetEntries(ctx, edits); err != nil || len(edits) == 0 {
		return err
	}
	return c.change(ctx, joinZ(Paths(edits)), "update-index", "--skip-worktree", "-z", "--stdin")
}

// IndexEntry is a file in the index.
type IndexEntry struct {
	Path string
	Entry
	// Sparse is the skip-worktree bit and Assumed the assume-unchanged bit. Both hide edits.
	Sparse, Assumed bool
}

// Index lists the index. It fails if that is corrupt.
func (c Checkout) Index(ctx context.Context) ([]IndexEntry, error) {
	out, err := c.exact(ctx, call{args: []string{"ls-files", "-z", "-v", "--stage"}})
	if err != nil {
		return nil, err
	}
	var entries []IndexEntry
	for _, record := range splitZ(out) {
		info, path, _ := strings.Cut(record, "\t")
		f := strings.Fields(info)
		entries = append(entries, IndexEntry{
			Path: path, Entry: Entry{Mode: f[1], ID: f[2]},
			Sparse: strings.EqualFold(f[0], "s"), Assumed: f[0] == strings.ToLower(f[0]),
		})
	}
	return entries, nil
}

func (c Checkout) others(ctx context.Context, options ...string) ([]string, error) {
	out, err := c.exact(ctx, call{args: append([]string{"ls-files", "-z", "--others"}, options...)})
	return splitZ(out), err
}

// NestedRepos lists the repositories among the files that are neither in the index nor ignored.
func (c Checkout) NestedRepos(ctx context.Context) ([]string, error) {
	paths, err := c.others(ctx, "--exclude-standard")
	return onlyFolders(paths), err
}

// UntrackedFolders lists the topmost folders that are neither tracked nor ignored.
func (c Checkout) UntrackedFolders(ctx context.Context) ([]string, error) {
	paths, err := c.others(ctx, "--exclude-standard", "--directory")
	return onlyFolders(paths), err
}

func onlyFolders(paths []string) (folders []string) {
	for _, path := range paths {
		if folder, ok := strings.CutSuffix(path, "/"); ok {
			folders = append(folders, folder)
		}
	}
	return folders
}

// Ignored lists the ignored files and folders, a folder with a final slash and without its contents.
func (c Checkout) Ignored(ctx context.Context) ([]string, error) {
	paths, err := c.others(ctx, "--exclude-standard", "--ignored", "--directory")
	if err != nil {
		return nil, err
	}
	return c.ignoredAmong(ctx, paths) // git also lists a folder that merely holds ignored files
}

// IgnoredMatching lists the ignored files that the gitignore patterns in a file match.
func (c Checkout) IgnoredMatching(ctx context.Context, patternFile string) ([]string, error) {
	paths, err := c.others(ctx, "--ignored", "--exclude-from="+patternFile)
	if err != nil {
		return nil, err
	}
	return c.ignoredAmong(ctx, slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "/") }))
}

func (c Checkout) ignoredAmong(ctx context.Context, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	for i := range paths {
		paths[i] = "./" + paths[i] // a leading colon would be pathspec magic
	}
	out, err := c.exact(ctx, call{args: []string{"check-ignore", "--no-index", "-z", "--stdin"}, stdin: joinZ(paths)})
	if exited(err, 1) {
		return nil, nil
	}
	paths = splitZ(out)
	for i := range paths {
		paths[i] = strings.TrimPrefix(paths[i], "./")
	}
	return paths, err
}

// MarkerSize returns the length of conflict markers in a file.
func (c Checkout) MarkerSize(ctx context.Context, path string) (int, error) {
	out, err := c.exact(ctx, call{args: []string{"check-attr", "-z", "conflict-marker-size", "--", path}})
	if err != nil {
		return 0, err
	}
	if size, err := strconv.Atoi(splitZ(out)[2]); err == nil && size > 0 {
		return size, nil
	}
	return 7, nil
}

// AddTracked makes the index match those files that are in it already.
func (c Checkout) AddTracked(ctx context.Context) error {
	_, err := c.exact(ctx, call{args: []string{"add", "--update"}, write: "add", durable: true})
	return err
}

// Untracked lists the files that are neither in the index nor ignored. A nested repository has a final slash.
func (c Checkout) Untracked(ctx context.Context) ([]string, error) {
	return c.others(ctx, "--exclude-standard")
}

// AddFiles puts files in the index, passing over those that have gone.
func (c Checkout) AddFiles(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := c.exact(ctx, call{
		args:  []string{"update-index", "--add", "--remove", "--replace", "-z", "--stdin"},
		stdin: joinZ(paths), write: "update-index", durable: true,
	})
	return err
}
