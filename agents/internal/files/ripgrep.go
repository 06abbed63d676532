package files

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"regexp/syntax"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"coppice/internal/proc"
)

const (
	// firstArgumentBytes of names go to the first run of ripgrep, so that a common pattern fills the output soon.
	// Later runs get more, up to what every system takes on a command line.
	firstArgumentBytes, maxArgumentBytes = 25_000, 400_000
	// fewFiles are searched in less time than a process takes to start.
	fewFiles = 16
)

// mayMatch yields, in order and some at a time, the paths of the regular files among names that could hold a match.
// ripgrep, if it is installed, only rules files out. The matcher reads the rest, so results and refusals are the same without it.
func (f files) mayMatch(ctx context.Context, m matcher, dir string, names []string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for room := firstArgumentBytes; len(names) > 0 && ctx.Err() == nil; room = min(4*room, maxArgumentBytes) {
			count := 0
			for used := 0; count < len(names) && used < room; count++ {
				used += len(names[count]) + 9 // with its terminator and pointer
			}
			small, large := regularFiles(dir, names[:count])
			paths := slices.Concat(f.ripgrep(ctx, m, dir, small), large)
			slices.Sort(paths)
			for i, name := range paths {
				paths[i] = strings.TrimSuffix(dir, "/") + "/" + name
			}
			if names = names[count:]; !yield(paths) {
				return
			}
		}
	}
}

// regularFiles leaves out links and pipes, which ripgrep would open. The large ones are only to be counted.
func regularFiles(dir string, names []string) (small, large []string) {
	sizes := make([]int64, len(names))
	sideBySide(len(names), func(i int) {
		sizes[i] = -1
		if info, err := os.Lstat(dir + "/" + names[i]); err == nil && info.Mode().IsRegular() {
			sizes[i] = info.Size()
		}
	})
	for i, size := range sizes {
		if size > maxFileBytes {
			large = append(large, names[i])
		} else if size >= 0 {
			small = append(small, names[i])
		}
	}
	return small, large
}

// sideBySide calls do for each number below count, on all cores.
func sideBySide(count int, do func(i int)) {
	var workers sync.WaitGroup
	cores := runtime.GOMAXPROCS(0)
	for first := range min(cores, count) {
		workers.Go(func() {
			for i := first; i < count; i += cores {
				do(i)
			}
		})
	}
	workers.Wait()
}

// ripgrep returns the names in which it finds the loose pattern, or all of them if it cannot tell.
func (f files) ripgrep(ctx context.Context, m matcher, dir string, names []string) []string {
	// It takes "-" for its input, and finds nothing in an empty file.
	if len(names) < fewFiles || slices.Contains(names, "-") || m.pattern.Match(nil) {
		return names
	}
	tree, err := syntax.Parse(m.pattern.String(), syntax.Perl)
	if err != nil {
		return names
	}
	args := []string{"rg", "--no-config", "--no-ignore", "--files-with-matches", "--null", "--text", "--encoding=none"}
	if m.multiline {
		args = append(args, "--multiline")
	}
	var out strings.Builder
	err = proc.Run(ctx, f.workspace, proc.Command{
		Args: slices.Concat(args, []string{"--regexp=(?-u)" + loosePattern(tree, m.multiline, !strings.Contains(m.pattern.String(), `\b`)), "--"}, names), Dir: dir, Stdout: &out,
	})
	if exit, ok := errors.AsType[*proc.ExitError](err); err != nil && (!ok || exit.Code != 1) { // 1 says that nothing matched
		return names
	}
	return strings.FieldsFunc(out.String(), func(r rune) bool { return r == 0 })
}

// loosePattern writes for ripgrep a pattern of bytes that matches wherever re would, and perhaps elsewhere.
// It allows for the BOM and the CRs that the matcher takes out, and for text that is not UTF-8.
// Anchors take those bytes in, so they cannot be kept beside a word boundary.
func loosePattern(re *syntax.Regexp, multiline, anchors bool) string {
	var parts []string
	for _, sub := range re.Sub {
		parts = append(parts, loosePattern(sub, multiline, anchors))
	}
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			ranges := []rune{r, r}
			for other := unicode.SimpleFold(r); re.Flags&syntax.FoldCase != 0 && other != r; other = unicode.SimpleFold(other) {
				ranges = append(ranges, other, other)
			}
			parts = append(parts, looseClass(ranges, multiline))
		}
	case syntax.OpCharClass:
		return looseClass(re.Rune, multiline)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return looseClass([]rune{0, unicode.MaxRune}, multiline)
	case syntax.OpBeginLine, syntax.OpBeginText:
		if anchors {
			return `^(?:\xEF\xBB\xBF)?`
		}
	case syntax.OpEndLine, syntax.OpEndText:
		if anchors && !multiline {
			return `\r?$`
		}
	case syntax.OpWordBoundary:
		return `\b`
	case syntax.OpAlternate:
		return "(?:" + strings.Join(parts, "|") + ")"
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest:
		return "(?:" + parts[0] + ")" + map[syntax.Op]string{syntax.OpStar: "*", syntax.OpPlus: "+", syntax.OpQuest: "?"}[re.Op]
	case syntax.OpRepeat:
		return fmt.Sprintf("(?:%s){%d,}", parts[0], re.Min)
	default: // a sequence, a group, or a condition that is left to the matcher
	}
	return "(?:" + strings.Join(parts, "") + ")"
}

// looseClass takes the first and last rune of each range.
func looseClass(ranges []rune, multiline bool) string {
	if len(ranges) == 2 && ranges[0] == ranges[1] && ranges[0] != '\n' && ranges[0] < utf8.RuneSelf {
		return fmt.Sprintf(`\x%02X`, ranges[0]) // ripgrep looks for plain text first, if it can tell it
	}
	var ascii strings.Builder
	var choices []string
	for pair := range slices.Chunk(ranges, 2) {
		first, last := pair[0], pair[1]
		if first < utf8.RuneSelf {
			fmt.Fprintf(&ascii, `\x%02X-\x%02X`, first, min(last, utf8.RuneSelf-1))
		}
		if multiline && first <= '\n' && '\n' <= last {
			choices = append(choices, `\r\n`)
		}
		if first == last && first >= utf8.RuneSelf && first != utf8.RuneError {
			choices = append(choices, strings.ReplaceAll(fmt.Sprintf(" % X", string(first)), " ", `\x`))
		} else if last >= utf8.RuneSelf {
			choices = append(choices, `[\x80-\xFF]+`)
		}
	}
	if ascii.Len() > 0 {
		choices = append(choices, "["+ascii.String()+"]")
	}
	slices.Sort(choices)
	return "(?:" + strings.Join(slices.Compact(choices), "|") + ")"
}
