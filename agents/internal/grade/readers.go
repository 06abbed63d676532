package grade

import (
	"slices"
	"strings"
)

// reader is a program that changes nothing, unless an option says so.
type reader struct {
	// valued options take text, and reading ones the name of a file to read.
	valued, reading string
	// unsafe options write, execute, or read files that the command does not name.
	unsafe string
	// operands, if set, is the most that it takes before one is an output.
	operands int
	// noFiles says that its operands are only text.
	noFiles bool
	// pattern lists the options without which the first operand is a pattern.
	pattern string
	// use is what it does with its operands, and deep what it does with one of the recursive options.
	use, deep Use
	recursive string
}

var grep = reader{
	valued: `-e -m -A -B -C -d -D --regexp --max-count --after-context --before-context --context
		--include --exclude --exclude-dir --directories --devices --binary-files --label`,
	reading: "-f --file --exclude-from", pattern: "-e -f --regexp --file",
	deep: ReadsTree, recursive: "-r -R -d --recursive --dereference-recursive --directories",
}

var readers = withPlainReaders(map[string]reader{
	"base64": {valued: "-w", reading: "-i --input", unsafe: "-o --output"},
	"column": {valued: "-s -c -o"},
	"cut":    {valued: "-b -c -d -f --delimiter --fields"},
	"date":   {valued: "-d --date", reading: "-f -r --file --reference", unsafe: "-s --set", noFiles: true},
	"diff": {
		valued: "-x -I --exclude --label", reading: "-X --exclude-from", unsafe: "-l --paginate --from-file --to-file", use: ReadsTree,
	},
	"du":   {valued: "-d --max-depth --exclude", reading: "-X --exclude-from", unsafe: "--files0-from", use: ListsTree},
	"file": {unsafe: "-C -f -m -z -Z --compile --files-from --magic-file --uncompress"},
	"grep": grep, "egrep": grep, "fgrep": grep,
	"head":  {valued: "-n -c"},
	"jq":    {unsafe: "-L --library-path --run-tests", pattern: "-f --from-file"},
	"ls":    {deep: ListsTree, recursive: "-R --recursive"},
	"paste": {valued: "-d"},
	"rg": {
		valued: `-e -g -t -T -m -A -B -C -M -j -r -d -E --regexp --glob --iglob --type --type-not --max-count
			--max-depth --context --after-context --before-context --replace --color --sort --max-columns`,
		reading: "-f --file --ignore-file", pattern: "-e -f --regexp --file --files",
		unsafe: "-z --pre --search-zip --hostname-bin", use: ReadsTree,
	},
	"sort": {valued: "-k -t -S", reading: "--random-source", unsafe: "-o -T --output --compress-program --temporary-directory --files0-from"},
	"stat": {valued: "-c --format --printf"},
	"tail": {valued: "-n -c"},
	"tree": {unsafe: "-o -R --fromfile --gitfile --infofile --hintro --houtro", use: ListsTree},
	"uniq": {valued: "-f -s -w", operands: 1},
	"wc":   {unsafe: "--files0-from"},
	"xxd":  {operands: 1},
})

func withPlainReaders(all map[string]reader) map[string]reader {
	for name := range strings.FieldsSeq(`cat cksum cmp comm df expand fmt fold hexdump join md5sum nl od readlink realpath
		rev sha1sum sha256sum sha512sum shasum tac unexpand`) {
		all[name] = reader{}
	}
	for name := range strings.FieldsSeq(`: arch basename dirname echo exit expr false groups id nproc printf pwd seq sleep
		test tr true tty type uname which whoami`) {
		all[name] = reader{noFiles: true}
	}
	return all
}

func (r reader) part(s state, words []string) Part {
	gr := grammar{valued: r.valued + " " + r.reading}
	args := gr.parse(words[1:])
	unsafe := r.unsafe != "" && gr.mentions(words[1:], r.unsafe) || r.writesOperand(words, args)
	part := Part{Words: words, ReadOnly: !unsafe, Opaque: unsafe, Files: s.files(Reads, args.values(r.reading)...)}
	if r.noFiles {
		return part
	}
	names, use := args.operands, r.use
	if r.pattern != "" && !args.has(r.pattern) && len(names) > 0 {
		names = names[1:]
	}
	if args.has(r.recursive) {
		use = r.deep
	}
	if len(names) == 0 && (use != Reads || words[0] == "ls") {
		names = []string{"."}
	}
	part.Files = slices.Concat(part.Files, s.files(use, names...), s.files(Writes, outputs(words)...))
	return part
}

// writesOperand tells an operand that is an output, or for date the time to set.
func (r reader) writesOperand(words []string, args arguments) bool {
	if words[0] == "date" {
		return slices.ContainsFunc(args.operands, func(operand string) bool { return !strings.HasPrefix(operand, "+") })
	}
	// Not all systems take an option after an operand for one.
	ordered := grammar{valued: r.valued, ordered: true}.parse(words[1:])
	return r.operands > 0 && len(ordered.operands) > r.operands
}

// outputs returns the files that a reader is told to write.
func outputs(words []string) []string {
	if !among(words[0], "sort tree base64") {
		return nil
	}
	return grammar{valued: "-o --output"}.parse(words[1:]).values("-o --output")
}
