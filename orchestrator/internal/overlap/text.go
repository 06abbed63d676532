package overlap

import (
	"fmt"
	"strconv"
	"strings"

	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/repository"
)

// maxNamed is the most authors, files or places that one list in a warning names.
const maxNamed = 8

const (
	adviceOnAuthors = "Nothing has failed yet. Agree with SendMessage on who changes those lines, or move your edit; " +
		"otherwise whoever lands second has to resolve the conflict."
	adviceOnLanding = "To resolve it now, commit and merge that branch into your work. Otherwise the conflict comes back to you when you land."
)

// warning is the message to one reader.
func warning(reader record.Party, all []news) string {
	var withAuthors, withTarget []string
	for _, n := range all {
		if len(n.theirs.members) == 0 {
			withTarget = append(withTarget, fmt.Sprintf("What has landed on %s conflicts with your work:\n%s\n%s",
				plain(n.theirs.landing.Branch), places(n.conflicts, "its"), adviceOnLanding))
			continue
		}
		state := ""
		if n.theirs.queued {
			state = ", which is in the merge queue"
		}
		withAuthors = append(withAuthors, fmt.Sprintf("Your work is about to conflict with that of %s%s:\n%s",
			names(n.theirs.members, reader.Run), state, places(n.conflicts, "their")))
	}
	if len(withAuthors) > 0 {
		withAuthors = append(capped(withAuthors, "more authors; ListAgents shows their files"), adviceOnAuthors)
	}
	return strings.Join(append(withTarget, withAuthors...), "\n")
}

func places(conflicts []repository.Conflict, whose string) string {
	var rows []string
	for _, c := range conflicts {
		rows = append(rows, fmt.Sprintf("%s: your %s, %s %s", plain(c.Path), lines(c.Ours), whose, lines(c.Theirs)))
	}
	return "- " + strings.Join(capped(rows, "more files"), "\n- ")
}

func lines(ranges []repository.Lines) string {
	if len(ranges) == 0 {
		return "whole file"
	}
	if len(ranges) == 1 && ranges[0].First == ranges[0].Last {
		return "line " + ranges[0].String()
	}
	var texts []string
	for _, r := range ranges {
		texts = append(texts, r.String())
	}
	return "lines " + strings.Join(capped(texts, "more"), ", ")
}

// noticeOf is what the people who follow a run are told.
func noticeOf(p *pair) string {
	var files []string
	for _, c := range p.standingConflicts() {
		files = append(files, fmt.Sprintf("%s (%s)", plain(c.Path), lines(c.Ours)))
	}
	run, where := runsOf(p)[0], strings.Join(capped(files, "more"), ", ")
	if len(p.b.members) == 0 {
		return fmt.Sprintf("warning: %s now conflicts with %s in %s", names(p.a.members, run), plain(p.b.landing.Branch), where)
	}
	if len(runsOf(p)) > 1 {
		run = ""
	}
	return fmt.Sprintf("warning: %s and %s are about to conflict in %s", names(p.a.members, run), names(p.b.members, run), where)
}

// names are those by which someone in a run can write to the parties.
func names(parties []record.Party, run string) string {
	var texts []string
	for _, party := range parties {
		if run != "" && party.Run == run {
			texts = append(texts, plain(party.Name))
		} else {
			texts = append(texts, plain(party.FullName()))
		}
	}
	return strings.Join(texts, " + ")
}

// plain quotes a name that could pass for more than a name, since models choose both files' names and agents'.
func plain(name string) string {
	if quoted := strconv.Quote(name); quoted != `"`+name+`"` || strings.ContainsAny(name, " []<>") {
		return fmt.Sprintf("%.200q", name)
	}
	return fmt.Sprintf("%.200s", name)
}

// capped replaces the items after maxNamed by their number.
func capped(items []string, more string) []string {
	if len(items) <= maxNamed {
		return items
	}
	return append(items[:maxNamed:maxNamed], fmt.Sprintf("and %d %s", len(items)-maxNamed, more))
}
