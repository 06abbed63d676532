package grade

import (
	"slices"
	"strings"
)

// gitReaders only read, whatever their operands. None of them runs a hook.
const gitReaders = `--version -v annotate blame cat-file check-attr check-ignore check-ref-format cherry count-objects describe
	diff diff-files diff-index diff-tree for-each-ref grep log ls-files ls-tree merge-base name-rev range-diff rev-list rev-parse
	shortlog show show-branch show-ref status var version whatchanged`

// gitCommands are those that come with git, or commonly beside it.
const gitCommands = gitReaders + ` --help -h add am apply archive backfill bisect branch bugreport bundle check-mailmap checkout
	checkout-index cherry-pick citool clean clone column commit commit-graph commit-tree config credential credential-cache
	credential-store daemon diagnose difftool fast-export fast-import fetch fetch-pack filter-branch filter-repo fmt-merge-msg
	for-each-repo format-patch fsck fsck-objects gc get-tar-commit-id gui hash-object help hook http-backend http-fetch http-push
	imap-send index-pack init init-db instaweb interpret-trailers lfs ls-remote mailinfo mailsplit maintenance merge merge-file
	merge-index merge-ours merge-recursive merge-subtree merge-tree mergetool mktag mktree multi-pack-index mv notes p4
	pack-objects pack-redundant pack-refs patch-id pickaxe prune prune-packed pull push quiltimport read-tree rebase receive-pack
	reflog refs remote remote-ext remote-fd remote-http remote-https repack replace replay request-pull rerere reset restore revert
	rm send-email send-pack shell show-index sparse-checkout stage stash stripspace submodule subtree svn switch symbolic-ref tag
	unpack-file unpack-objects update-index update-ref update-server-info upload-archive upload-pack verify-commit verify-pack
	verify-tag worktree write-tree`

// gitReads reports whether a subcommand, with these arguments, only reads.
func gitReads(name string, args []string) bool {
	parsed := grammar{}.parse(args)
	first := ""
	if len(args) > 0 {
		first = args[0]
	}
	switch name {
	case "branch", "tag":
		return gitLists(args)
	case "config":
		parsed = grammar{ordered: true}.parse(args)
		asks := parsed.has("-l --list --get --get-all --get-regexp") || among(first, "get list") ||
			len(parsed.operands) == 1 && strings.Contains(parsed.operands[0], ".")
		return asks && (grammar{}).parse(args).only("-l -z --list --get --get-all --get-regexp --local --show-origin --show-scope --name-only --bool --int")
	case "remote":
		return len(parsed.operands) == 0 || first == "get-url"
	case "reflog":
		return first == "show" || !slices.ContainsFunc(args, func(arg string) bool { return among(arg, "expire delete drop write") })
	case "stash", "notes":
		return among(first, "list show")
	case "worktree":
		return first == "list"
	case "symbolic-ref":
		return len(parsed.operands) == 1 && parsed.only("-q --quiet --short")
	}
	return among(name, gitReaders)
}

// gitLists tells branch and tag that list from those that make, move or delete.
func gitLists(args []string) bool {
	const filters = "--contains --no-contains --merged --no-merged --points-at"
	parsed := grammar{valued: "--sort --format", attached: "-n"}.parse(args)
	listing := slices.ContainsFunc(parsed.options, func(o option) bool { return among(o.name, "-l --list "+filters) })
	return (len(parsed.operands) == 0 || listing) &&
		parsed.only("-a -r -v -l -n -i --all --remotes --verbose --list --show-current --sort --format --color --no-color --column "+filters)
}

// gitExecutes reports whether an option has git run a program or write a file that the subcommand does not imply.
func gitExecutes(name string, args []string) bool {
	unsafe := "--output --ext-diff --upload-pack --receive-pack --exec --help"
	switch name {
	case "grep":
		unsafe += " -O --open-files-in-pager"
	case "clone":
		unsafe += " -u -c --config --template"
	case "rebase":
		unsafe += " -x"
	case "difftool", "mergetool", "filter-branch", "for-each-repo", "merge-index":
		return true
	}
	return grammar{}.mentions(args, unsafe)
}

// gitFiles returns the files whose content a subcommand is told to show.
func gitFiles(s state, name string, args []string) []File {
	if !among(name, "annotate blame cat-file diff grep log ls-files rev-list show") {
		return nil
	}
	gr, reading := grammar{valued: "-S -G -L -e -O --grep --author --format --output"}, "-O"
	switch name {
	case "annotate", "blame":
		reading = "-S --contents --ignore-revs-file"
	case "grep":
		reading = "-f"
	case "ls-files":
		reading = "-X --exclude-from"
	}
	gr.valued += " " + reading
	parsed := gr.parse(args)
	names, use := parsed.operands, Reads
	if name == "grep" && !parsed.has("-e -f") && len(names) > 0 {
		names = names[1:]
	}
	if parsed.has("--no-index --untracked") {
		if use = ReadsTree; len(names) == 0 {
			names = []string{"."}
		}
	}
	files := slices.Concat(s.files(use, names...), s.files(Reads, parsed.values(reading)...), s.files(Writes, parsed.values("--output")...))
	for _, operand := range names {
		if _, file, ok := strings.Cut(operand, ":"); ok && among(name, "show cat-file") { // REVISION:PATH
			files = append(files, s.files(Reads, "./"+file)...)
		}
	}
	return files
}
