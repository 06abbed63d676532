package display

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"unicode"

	"golang.org/x/term"
)

// screen is a terminal, on which nothing that is written can act.
type screen struct {
	out *os.File
	// width is zero if the terminal does not know it.
	width int
}

// On returns out, guarded if it is a terminal. In a pipe, bytes stay exact.
func On(out *os.File) io.Writer {
	width, _, err := term.GetSize(int(out.Fd()))
	if err != nil {
		return out
	}
	return screen{out, width}
}

// Guard returns out, guarded even in a pipe. It is for a log that holds other people's words.
func Guard(out *os.File) io.Writer { return screen{out: out} }

func (s screen) Write(text []byte) (int, error) {
	_, err := s.out.WriteString(Text(string(text)))
	return len(text), err
}

// acts reports whether a terminal would obey a character, rather than show it.
func acts(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
}

// JSON returns an encoder whose output is safe on a terminal, and loses nothing.
func JSON(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(Escaped{w})
	encoder.SetEscapeHTML(false)
	return encoder
}

// Escaped takes whole JSON values, and escapes the control characters that encoding/json leaves, such as U+009B.
type Escaped struct{ Out io.Writer }

func (e Escaped) Write(value []byte) (int, error) {
	safe, done := make([]byte, 0, len(value)), 0
	for i, r := range string(value) {
		if r > '~' && acts(r) {
			safe, done = fmt.Appendf(append(safe, value[done:i]...), `\u%04x`, r), i+len(string(r))
		}
	}
	_, err := e.Out.Write(append(safe, value[done:]...))
	return len(value), err
}
