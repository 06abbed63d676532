package yamlfile_test

import (
	"strings"
	"testing"

	"coppice/internal/yamlfile"
)

func TestACommandHoldsNoBreakSpacesOnlyAsText(t *testing.T) {
	t.Parallel()
	// An underscore stands for the no-break space.
	for command, refused := range map[string]bool{
		"go_test_./...":           true,
		`echo "a"_> out`:          true,
		"echo a >_out":            true,
		"A=1_make":                true,
		"echo $(git_status)":      true,
		"if_true; then a; fi":     true,
		"a &&\n_ b":               true,
		"cat <<E\na\nE\nrm_x":     true,
		"echo 'Prix_: 5'":         false,
		`echo "Prix_: $price"`:    false,
		"cat <<E\nPrix_: 5\nE":    false,
		"cat <<'E'\nPrix_: 5\nE":  false,
		"make # a_comment":        false,
		"echo 'left to the shell": false,
	} {
		command = strings.ReplaceAll(command, "_", "\u00a0")
		file := yamlfile.Literal("--gate", command)
		if got := file.Root().Command(); got != command {
			t.Errorf("%q became %q", command, got)
		}
		if err := file.Err(); (err != nil) != refused {
			t.Errorf("%q: got %v, want refused: %t", command, err, refused)
		}
	}
}
