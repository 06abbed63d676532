package agents

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"coppice/agents/internal/files"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/rule"
	"coppice/agents/internal/tool"
)

// ReadFile is for a tool other than Read that takes a file. It returns one that the
// caller could see with Read unasked.
func ReadFile(call Call, path string) ([]byte, error) {
	read := tool.TermsOf(call).ReadFile
	if read == nil {
		return nil, errors.New("this call may read no file")
	}
	return read(path)
}

func fileReader(policy permission.Policy) func(string) ([]byte, error) {
	return func(path string) ([]byte, error) {
		request, root := permission.Request{Tool: "Read", Effect: permission.ReadsFiles, Argument: path}, policy.Places.Worktree
		switch v := policy.Decide(request); v.Decision {
		case rule.Deny:
			return nil, refusal(v, "")
		case rule.Ask:
			return nil, fmt.Errorf("a person must approve each read of %s, which this tool cannot ask for", path)
		}
		if path = filepath.Clean(path); !filepath.IsAbs(path) {
			path = filepath.Join(root, path)
		}
		content, err := files.Whole(path, policy.Screen(request))
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%s does not exist; write it first", path)
		}
		return content, err
	}
}
