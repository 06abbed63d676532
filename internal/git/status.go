package git

import "context"

// Uncommitted lists the tracked files that differ from HEAD, and the untracked ones that are not
// ignored. It leaves the index as it is.
func (c Checkout) Uncommitted(ctx context.Context) (edited, untracked []string, err error) {
	out, err := c.run(ctx, "status", "--porcelain=v1", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")
	for _, entry := range splitZ(out) {
		if state, path := entry[:2], entry[3:]; state == "??" {
			untracked = append(untracked, path)
		} else {
			edited = append(edited, path)
		}
	}
	return edited, untracked, err
}
