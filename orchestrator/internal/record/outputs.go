package record

import (
	"context"
	"slices"
	"time"

	"coppice/messaging"
)

// These share one stream, and differ in the first part of their keys.
const (
	Artifacts messaging.Journal[Artifact] = "outputs"
	Contents  messaging.Journal[[]byte]   = "outputs"
	Notes     messaging.Journal[Note]     = "outputs"
)

// Every stands for any run or any id in a key.
const Every = "*"

// ArtifactKey is an artifact's key in Artifacts.
func ArtifactKey(run, id string) string { return "artifact." + run + "." + id }

// ContentKey is an artifact's key in Contents.
func ContentKey(run, id string) string { return "content." + run + "." + id }

// NoteKey is a note's key in Notes.
func NoteKey(run, id string) string { return "note." + run + "." + id }

// Artifact describes a file that an agent kept with its run.
type Artifact struct {
	// ID follows from the task and the Name, so keeping a file again replaces it.
	ID    string `json:"id"`
	Run   string `json:"run"`
	Task  int    `json:"task"`
	Agent string `json:"agent"`
	// Name is a relative path that stays within its folder.
	Name string `json:"name"`
	// Kind is page, file or guide, after the tool that kept it.
	Kind        string    `json:"kind"`
	Title       string    `json:"title,omitempty"`
	Description string    `json:"description,omitempty"`
	Bytes       int64     `json:"bytes"`
	Time        time.Time `json:"time"`
}

// Note is what an agent left in the inbox. Nothing waits for it.
type Note struct {
	ID    string    `json:"id"`
	Run   string    `json:"run"`
	Agent string    `json:"agent"`
	Text  string    `json:"text"`
	Time  time.Time `json:"time"`
}

// LoadArtifacts returns those of a run, or of Every run, oldest first.
func LoadArtifacts(ctx context.Context, bus *messaging.Bus, run string) (latest []Artifact, _ error) {
	all, _, err := Artifacts.Read(ctx, bus, ArtifactKey(run, Every), 0)
	seen := map[string]bool{}
	for _, a := range slices.Backward(all) {
		if !seen[a.ID] {
			seen[a.ID], latest = true, append(latest, a)
		}
	}
	slices.Reverse(latest)
	return latest, err
}

// Load returns the artifact's content.
func (a Artifact) Load(ctx context.Context, bus *messaging.Bus) ([]byte, error) {
	versions, _, err := Contents.Read(ctx, bus, ContentKey(a.Run, a.ID), 0)
	if err != nil {
		return nil, err
	} else if len(versions) == 0 {
		return nil, messaging.Refusal("the artifact " + a.ID + " has been removed")
	}
	return versions[len(versions)-1], nil
}

// LoadNotes returns those of a run, or of Every run, oldest first.
func LoadNotes(ctx context.Context, bus *messaging.Bus, run string) ([]Note, error) {
	notes, _, err := Notes.Read(ctx, bus, NoteKey(run, Every), 0)
	return notes, err
}
