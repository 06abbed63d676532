package extract

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/ledongthuc/pdf"
	"golang.org/x/text/unicode/norm"
)

const (
	// wordGap, in thousandths of the font's size, is more than any kerning.
	wordGap      = 150
	maxFormDepth = 4
)

// typesetter puts back the spaces and line breaks of a page, which a PDF has only as
// movements. The library's own plain text runs the words of TeX's documents together.
type typesetter struct {
	strings.Builder
	encoding pdf.TextEncoding
	// y is the height of the pen, and shownY that of the last text.
	y, shownY, scale float64
	moved            bool
	// lastRunes tells words from glyphs that are placed one by one.
	lastRunes int
}

func pageText(page pdf.Page) (text string) {
	var t typesetter
	defer func() {
		_ = recover() // the library panics at what it cannot read, and the rest is still worth having
		text = strings.TrimSpace(norm.NFC.String(ligatures().Replace(t.String())))
	}()
	if contents := page.V.Key("Contents"); !contents.IsNull() {
		t.run(contents, page.Resources(), 0)
	}
	return text
}

func ligatures() *strings.Replacer {
	return strings.NewReplacer("ﬀ", "ff", "ﬁ", "fi", "ﬂ", "fl", "ﬃ", "ffi", "ﬄ", "ffl", "\x00", "")
}

func (t *typesetter) run(stream, resources pdf.Value, depth int) {
	encodings := map[string]pdf.TextEncoding{}
	pdf.Interpret(stream, func(stack *pdf.Stack, operator string) {
		var args [6]pdf.Value
		for stack.Len() > 0 {
			if operand := stack.Pop(); stack.Len() < len(args) {
				args[stack.Len()] = operand
			}
		}
		switch name := args[0].Name(); operator {
		case "Tf":
			if encodings[name] == nil {
				font := pdf.Font{V: resources.Key("Font").Key(name)}
				encodings[name] = font.Encoder()
			}
			t.encoding = encodings[name]
		case "Do":
			if form := resources.Key("XObject").Key(name); form.Key("Subtype").Name() == "Form" && depth < maxFormDepth {
				t.run(form, form.Key("Resources"), depth+1)
			}
		default:
			t.do(operator, args)
		}
	})
}

func (t *typesetter) do(operator string, args [6]pdf.Value) {
	switch operator {
	case "BT":
		t.y, t.scale = 0, 1
	case "Tm":
		t.y, t.scale, t.moved = args[5].Float64(), args[3].Float64(), true
	case "Td", "TD":
		t.y, t.moved = t.y+t.scale*args[1].Float64(), true
	case "T*", "'", `"`:
		t.WriteByte('\n')
		t.show(args[0].RawString() + args[2].RawString())
	case "Tj":
		t.show(args[0].RawString())
	case "TJ":
		runes := 0
		for i := range args[0].Len() {
			if part := args[0].Index(i); part.Kind() == pdf.String {
				t.show(part.RawString())
				runes += t.lastRunes
			} else if part.Float64() < -wordGap {
				t.separate(' ')
			}
		}
		t.lastRunes = runes
	}
}

func (t *typesetter) show(raw string) {
	if t.encoding != nil {
		raw = t.encoding.Decode(raw)
	}
	runes := utf8.RuneCountInString(raw)
	if math.Abs(t.y-t.shownY) > 4 { // less is a subscript
		t.separate('\n')
	} else if t.moved && t.lastRunes > 1 && !strings.HasPrefix(raw, " ") {
		t.separate(' ')
	}
	t.WriteString(raw)
	t.shownY, t.moved, t.lastRunes = t.y, false, runes
}

func (t *typesetter) separate(with byte) {
	if text := t.String(); text != "" && text[len(text)-1] != with && text[len(text)-1] != '\n' {
		t.WriteByte(with)
	}
}
