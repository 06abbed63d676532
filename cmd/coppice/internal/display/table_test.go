package display

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestTablesFitTheTerminal(t *testing.T) {
	table := NewTable(nil, "NAME", "STATUS", "TASK")
	table.Row("日本語", "failed", "its work is on coppice/k3v9/a-b now")
	table.Row("b", "done", "")
	for width, want := range map[int]string{
		0:  "NAME    STATUS  TASK\n日本語  failed  its work is on coppice/k3v9/a-b now\nb       done\n",
		45: "NAME    STATUS  TASK\n日本語  failed  its work is on\n                coppice/k3v9/a-b now\nb       done\n",
		30: "NAME    日本語\nSTATUS  failed\nTASK    its work is on\n        coppice/k3v9/a-b now\n\nNAME    b\nSTATUS  done\n",
	} {
		if got := table.layOut(width); got != want {
			t.Errorf("in %d columns:\n%s\nwant:\n%s", width, got, want)
		}
	}
}

func TestAnUnendedSequenceHidesOnlyItsLine(t *testing.T) {
	if got := Text("a\x1b]0;title\nb\x1b[31m\r\n\u009b\u202ec"); got != "a\nb\nc" {
		t.Errorf("got %q", got)
	}
}

func TestJSONEscapesWhatATerminalObeys(t *testing.T) {
	const text = "é\x1b\x7f\u009b2J\u202e<"
	var out strings.Builder
	var decoded string
	if err := JSON(&out).Encode(text); err != nil || out.String() != `"é\u001b\u007f\u009b2J\u202e<"`+"\n" {
		t.Errorf("got %q, %v", &out, err)
	}
	if err := json.Unmarshal([]byte(out.String()), &decoded); err != nil || decoded != text {
		t.Errorf("decoded %q, %v", decoded, err)
	}
}
