// Package hunk finds the lines at which two edits of a text meet. Whether they
// conflict is for git to say; its merge does not tell where.
package hunk

import (
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/utils/diff"
	"github.com/sergi/go-diff/diffmatchpatch"
)

// patience bounds one comparison. What is left by then becomes one hunk.
const patience = 200 * time.Millisecond

// Span is the lines from Start up to End, counted from 0. An empty one lies between two lines.
type Span struct{ Start, End int }

// Hunk replaces the lines Old by Text, which makes the lines New.
type Hunk struct {
	Old, New Span
	Text     string
}

// Between returns the hunks that make one text into another, and none if either is binary.
func Between(from, to string) (hunks []Hunk) {
	if strings.Contains(from, "\x00") || strings.Contains(to, "\x00") {
		return nil
	}
	var h Hunk
	for _, piece := range append(diff.DoWithTimeout(from, to, patience), diffmatchpatch.Diff{Type: diffmatchpatch.DiffEqual}) {
		lines := 0
		for range strings.Lines(piece.Text) {
			lines++
		}
		switch piece.Type {
		case diffmatchpatch.DiffDelete:
			h.Old.End += lines
		case diffmatchpatch.DiffInsert:
			h.New.End, h.Text = h.New.End+lines, h.Text+piece.Text
		case diffmatchpatch.DiffEqual:
			if h.Old.Start < h.Old.End || h.Text != "" {
				hunks = append(hunks, h)
			}
			h = Hunk{Old: Span{h.Old.End + lines, h.Old.End + lines}, New: Span{h.New.End + lines, h.New.End + lines}}
		}
	}
	return hunks
}

// Meeting returns those of ours that overlap or adjoin one of theirs, and differ
// from it. between leads from the text that theirs edit to the one that ours do.
func Meeting(ours, theirs, between []Hunk) (met []Hunk) {
	theirs = slices.Clone(theirs)
	for i := range theirs {
		theirs[i].Old = theirs[i].Old.after(between)
	}
	for _, h := range ours {
		for len(theirs) > 0 && theirs[0].Old.End < h.Old.Start {
			theirs = theirs[1:]
		}
		if len(theirs) > 0 && theirs[0].Old.Start <= h.Old.End && (theirs[0].Old != h.Old || theirs[0].Text != h.Text) {
			met = append(met, h)
		}
	}
	return met
}

// after returns where s is once the hunks have been applied. An end that lies within one moves to its edge.
func (s Span) after(hunks []Hunk) Span {
	moved := s
	for _, h := range hunks {
		if h.Old.End <= s.Start {
			moved.Start = s.Start + h.New.End - h.Old.End
		} else if h.Old.Start <= s.Start {
			moved.Start = h.New.Start
		}
		if h.Old.Start < s.End || h.Old.End <= s.End {
			moved.End = h.New.End + max(0, s.End-h.Old.End)
		}
	}
	return moved
}
