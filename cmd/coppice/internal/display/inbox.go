package display

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"coppice/orchestrator"
)

const shownDiffLines = 400

// Exact is for text that a person is to approve. Unlike Text it hides nothing:
// what a terminal would act on, or not show, is spelled out.
func Exact(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if r == '\n' || r == '\t' || unicode.IsPrint(r) {
			shown.WriteRune(r)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return shown.String()
}

// Entry shows something that waits for a person, with its patch if it has one.
func Entry(entry orchestrator.InboxEntry, patch string) string {
	who := line(entry.Agent)
	if others := len(entry.Agents) - 1; others > 0 {
		who += " and " + count(others, "other")
	}
	listed := []string{strings.TrimSpace(entry.Text)}
	for i, option := range entry.Options {
		listed = append(listed, fmt.Sprintf("%d. %s", i+1, option))
	}
	body := strings.Join(listed, "\n")
	if lines := strings.Split(strings.TrimSpace(patch), "\n"); len(lines) > shownDiffLines {
		body += fmt.Sprintf("\n\n%s\n[… %d more lines: coppice diff %s]",
			strings.Join(lines[:shownDiffLines], "\n"), len(lines)-shownDiffLines, quote(entry.Run+"/"+entry.Agent))
	} else if patch != "" {
		body += "\n\n" + strings.TrimSpace(patch)
	}
	// The bar keeps an agent's text from passing for ours.
	return fmt.Sprintf("%s: %s, from %s\n  │ %s\n", entry.ID, entry.Kind, who, strings.ReplaceAll(Exact(body), "\n", "\n  │ "))
}

// HowToSettle gives the commands that settle an entry.
func HowToSettle(entry orchestrator.InboxEntry) string {
	if entry.IsQuestion() {
		return "coppice answer " + entry.ID + " TEXT"
	}
	if entry.IsNote() {
		return "coppice dismiss " + entry.ID
	}
	wider := ""
	if entry.Rule != "" {
		wider = " (add --run or --always to allow " + line(Exact(entry.Rule)) + ")"
	}
	return fmt.Sprintf("coppice approve %s%s, or coppice deny %[1]s REASON", entry.ID, wider)
}

// Choices is the prompt for an entry on a terminal.
func Choices(entry orchestrator.InboxEntry) string {
	switch {
	case entry.IsQuestion():
		return "Your answer, or an option's number: "
	case entry.Rule != "":
		return "Approve? [y]es; allow " + line(Exact(entry.Rule)) + " for the [r]un or [a]lways; [n]o and why: "
	default:
		return "Approve? [y]es; [n]o and why: "
	}
}
