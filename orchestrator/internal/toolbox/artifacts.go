package toolbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

const (
	maxFilesPerCall = 25
	notLanding      = " A file that is left in your worktree is still part of your change: remove it afterwards if it is not to land."
)

type artifactInput struct {
	Action      string `json:"action,omitempty" jsonschema:"publish (the default), list or read."`
	FilePath    string `json:"file_path,omitempty" jsonschema:"To publish: the file, of at most 16 MiB."`
	Content     string `json:"content,omitempty" jsonschema:"To publish text that is in no file. file_path is then only its name."`
	Title       string `json:"title,omitempty"`
	Label       string `json:"label,omitempty" jsonschema:"Serves as the title if there is none."`
	Description string `json:"description,omitempty"`
	URL         string `json:"url,omitempty" jsonschema:"The artifact to read, or one of yours to replace."`
	Search      string `json:"search,omitempty" jsonschema:"To list: text that the name, title or description holds."`
	Limit       int    `json:"limit,omitempty" jsonschema:"To list: how many of the latest. Default: 25."`
}

func (c Caller) artifactTool() agents.Tool {
	return agents.NewTool(agents.ToolSpec{
		Name: "Artifact", Rare: true, Rejoin: true, Argument: "file_path",
		Description: "Keeps a report or page with the run, for the user. Nothing is put on the web. Publishing a name again replaces it. " +
			"It also lists and reads the artifacts of the run's other agents." + notLanding,
	}, func(ctx context.Context, call agents.Call, in artifactInput) (string, error) {
		switch in.Action {
		case "", "publish":
			about := record.Artifact{Kind: "page", Name: in.FilePath, Title: cmp.Or(in.Title, in.Label), Description: in.Description}
			return c.keep(ctx, call, protocol.ArtifactRequest{Artifact: about, Replaces: in.URL, Content: []byte(in.Content)})
		case "list":
			return c.listArtifacts(ctx, in)
		case "read":
			content, err := ask(ctx, c, protocol.ReadArtifact, protocol.TextRequest{Attempt: *c.Attempt, Text: in.URL})
			if bytes.IndexByte(content, 0) >= 0 {
				return "It is a binary file, so its content is not shown.", err
			}
			return agents.Quote(string(content)), err
		}
		return "", fmt.Errorf("action is %.40q; artifacts stay with the run, so there are only publish, list and read", in.Action)
	})
}

// keep stores an artifact. Without content, that is read from the file that it names.
func (c Caller) keep(ctx context.Context, call agents.Call, request protocol.ArtifactRequest) (_ string, err error) {
	if strings.TrimSpace(request.Artifact.Name) == "" {
		return "", errors.New("the file's path is missing")
	}
	if request.Attempt = *c.Attempt; len(request.Content) == 0 {
		if request.Content, err = agents.ReadFile(call, request.Artifact.Name); err != nil {
			return "", err
		}
	}
	request.Artifact.Name = c.artifactName(request.Artifact.Name)
	kept, err := ask(ctx, c, protocol.KeepArtifact, request)
	return fmt.Sprintf("Kept %s (%d bytes), with the url %s. The user gets it from `coppice artifacts`.", kept.Name, kept.Bytes, kept.ID), err
}

// artifactName is a file's path in the worktree, or the base name of one outside.
func (c Caller) artifactName(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.Dir, path)
	}
	if name, inside := strings.CutPrefix(filepath.Clean(path), c.Dir+"/"); inside {
		return name
	}
	return filepath.Base(path)
}

func (c Caller) listArtifacts(ctx context.Context, in artifactInput) (string, error) {
	kept, err := ask(ctx, c, protocol.ListArtifacts, *c.Attempt)
	var lines []string
	for _, a := range slices.Backward(kept) {
		line := fmt.Sprintf("%s: %q from %q, %d bytes, %q", a.ID, a.Name, a.Agent, a.Bytes, strings.TrimSpace(a.Title+" "+a.Description))
		if strings.Contains(strings.ToLower(line), strings.ToLower(in.Search)) && len(lines) < cmp.Or(max(in.Limit, 0), 25) {
			lines = append(lines, line)
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), "No artifact was found."), err
}

type sendFileInput struct {
	Files   []string `json:"files" jsonschema:"Paths of files, each of at most 16 MiB. No folders."`
	Caption string   `json:"caption,omitempty"`
	Status  string   `json:"status,omitempty" jsonschema:"Has no effect."`
	Display string   `json:"display,omitempty" jsonschema:"Has no effect."`
}

func (c Caller) sendUserFile() agents.Tool {
	return agents.NewTool(agents.ToolSpec{
		Name: "SendUserFile", Rare: true, Rejoin: true,
		Description: "Keeps copies of files, such as logs or images, for the user. They are stored with the run." + notLanding,
	}, func(ctx context.Context, call agents.Call, in sendFileInput) (string, error) {
		if len(in.Files) == 0 || len(in.Files) > maxFilesPerCall {
			return "", fmt.Errorf("give 1 to %d files", maxFilesPerCall)
		}
		lines, failed := make([]string, len(in.Files)), false
		for i, file := range in.Files {
			var err error
			if first := slices.IndexFunc(in.Files, func(other string) bool { return c.artifactName(other) == c.artifactName(file) }); in.Files[first] != file {
				err = fmt.Errorf("%s has the same name, and would be replaced; copy this one to another name", in.Files[first])
			} else {
				lines[i], err = c.keep(ctx, call, protocol.ArtifactRequest{Artifact: record.Artifact{Kind: "file", Name: file, Title: in.Caption}})
			}
			if err != nil {
				lines[i], failed = fmt.Sprintf("Did not keep %s: %v", file, err), true
			}
		}
		if failed {
			return "", errors.New(strings.Join(lines, "\n"))
		}
		return strings.Join(lines, "\n"), nil
	})
}

type guideInput struct {
	FilePath string `json:"file_path,omitempty" jsonschema:"The guide. Default: ONBOARDING.md."`
	Content  string `json:"content,omitempty" jsonschema:"The guide's Markdown, if it is in no file."`
	Title    string `json:"title,omitempty"`
}

func (c Caller) shareGuide() agents.Tool {
	return agents.NewTool(agents.ToolSpec{
		Name: "ShareOnboardingGuide", Rare: true, Rejoin: true, Argument: "file_path",
		Description: "Keeps a guide for newcomers to the project as an artifact. Nothing is uploaded.",
	}, func(ctx context.Context, call agents.Call, in guideInput) (string, error) {
		about := record.Artifact{Kind: "guide", Name: cmp.Or(in.FilePath, "ONBOARDING.md"), Title: cmp.Or(in.Title, "Onboarding guide")}
		return c.keep(ctx, call, protocol.ArtifactRequest{Artifact: about, Content: []byte(in.Content)})
	})
}

const maxNoteBytes = 8 << 10

type feedbackInput struct {
	Message string `json:"message,omitempty" jsonschema:"The note, complete in itself."`
	Title   string `json:"title,omitempty" jsonschema:"A line to put before it."`
	Details string `json:"details,omitempty" jsonschema:"What to put after it."`
}

func (c Caller) sendFeedback() agents.Tool {
	return agents.NewTool(agents.ToolSpec{
		Name: "SendFeedback", Rare: true, Rejoin: true,
		Description: "Leaves the user a note on what hindered you, such as a tool or an instruction. It goes to their inbox alone, and brings no answer.",
	}, func(ctx context.Context, _ agents.Call, in feedbackInput) (string, error) {
		parts := slices.DeleteFunc([]string{in.Title, in.Message, in.Details}, func(part string) bool { return strings.TrimSpace(part) == "" })
		text := strings.TrimSpace(strings.Join(parts, "\n\n"))
		if text == "" || len(text) > maxNoteBytes {
			return "", fmt.Errorf("message must have between 1 and %d bytes", maxNoteBytes)
		}
		_, err := ask(ctx, c, protocol.LeaveNote, protocol.TextRequest{Attempt: *c.Attempt, Text: text})
		return "The note is in the user's inbox.", err
	})
}
