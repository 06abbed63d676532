package files

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"regexp"
	"slices"
	"strings"
	"testing"

	"coppice/agents/internal/tooltest"
)

func TestReadImage(t *testing.T) {
	t.Parallel()
	small := tooltest.PNG(3, 2)
	f := newFixture(t, map[string]string{
		"misnamed.jpg": small, "wide.png": tooltest.PNG(3136, 2), "noisy.png": tooltest.PNG(800, 600), "cut.png": small[:len(small)-20],
		"vast.gif": "GIF89a\xff\xff\xff\xff\x00\x00\x00", "text.png": "version https://git-lfs",
	})
	for name, want := range map[string]string{"misnamed.jpg": "png 3×2", "wide.png": "png 1568×1", "noisy.png": "jpeg 800×600"} {
		got := f.call("Read", fmt.Sprintf(`{"file_path":%q}`, name))
		if len(got.Media) != 1 {
			t.Fatalf("%s: %s", name, got.Body)
		}
		m := got.Media[0]
		size, format, _ := image.DecodeConfig(bytes.NewReader(m.Data))
		if shown := fmt.Sprintf("%s %d×%d", format, size.Width, size.Height); shown != want || m.Type != "image/"+format || len(m.Data) > 1<<20 {
			t.Errorf("%s is shown as %s, %s", name, shown, m)
		}
	}
	f.gives("Read", `{"file_path":"wide.png"}`, "[An image of 3136×2 pixels, shown at 1568×1.]")
	f.gives("Read", `{"file_path":"text.png"}`, "     1\tversion https://git-lfs\n")
	f.refuses("Read", `{"file_path":"cut.png"}`, "read the image")
	f.refuses("Read", `{"file_path":"vast.gif"}`, "the limit is 50 million")
}

func TestReadPDF(t *testing.T) {
	t.Parallel()
	short := tooltest.PDF("[(Ker) 20 (ned) -300 (words)] TJ 0 -14 Td (Next) Tj 40 0 Td (line) Tj", "")
	f := newFixture(t, map[string]string{
		"short.pdf": short, "long.pdf": tooltest.PDF(slices.Repeat([]string{"(x) Tj"}, 25)...), "cut.pdf": short[:200],
		"huge.pdf": short,
	})
	f.gives("Read", `{"file_path":"short.pdf"}`, "[Page 1 of 2]\nKerned words\nNext line\n[Page 2 of 2]\n[It has no text that can be read.]\n")
	f.gives("Read", `{"file_path":"long.pdf","pages":"24"}`, "[Page 24 of 25]\nx\n[There is more: go on with pages \"25-25\".]")
	if got := f.call("Read", `{"file_path":"short.pdf"}`); len(got.Media) != 1 || string(got.Media[0].Data) != short {
		t.Errorf("attached: %v", got.Media)
	}
	if got := f.call("Read", `{"file_path":"long.pdf"}`); got.Media != nil || !strings.HasSuffix(got.Body, `pages "21-25".]`) {
		t.Errorf("got %q with %v", got.Body, got.Media)
	}
	f.refuses("Read", `{"file_path":"short.pdf","pages":"3"}`, "only 2 pages")
	f.refuses("Read", `{"file_path":"short.pdf","pages":"2-1"}`, `write it as "3"`)
	f.refuses("Read", `{"file_path":"cut.pdf"}`, "read the PDF")
	f.Sh("dd if=/dev/null of=huge.pdf bs=1048576 seek=33 2>/dev/null")
	f.refuses("Read", `{"file_path":"huge.pdf"}`, "over 32 MiB")
}

const (
	titleCell = `  {
   "cell_type": "markdown",
   "id": "title",
   "metadata": {"odd":  1.50},
   "source": "# Caf\u00e9"
  }`
	codeCell = `  {
   "cell_type": "code",
   "execution_count": 7,
   "id": "sum",
   "metadata": {},
   "outputs": [{"output_type": "stream", "text": ["2\n"]}, {"ename": "E", "evalue": "bad", "traceback": ["\u001b[31mhere"]}],
   "source": [
    "1 +\n",
    "1"
   ]
  }`
)

func notebookOf(cells ...string) string {
	return "{\n \"cells\": [\n" + strings.Join(cells, ",\n") + "\n ],\n \"metadata\": {\"z\": 1e3, \"a\": \"<\"},\n \"nbformat\": 4,\n \"nbformat_minor\": 5\n}\n"
}

func TestReadNotebook(t *testing.T) {
	t.Parallel()
	plot := fmt.Sprintf(`{"cell_type": "code", "source": "", "outputs": [{"data": {"image/png": "%s\n"}}]}`, base64.StdEncoding.EncodeToString([]byte(tooltest.PNG(2, 2))))
	f := newFixture(t, map[string]string{"n.ipynb": notebookOf(titleCell, codeCell), "plot.ipynb": notebookOf(plot), "broken.ipynb": "<<<<<<< ours"})
	const title = "<cell id=\"title\" type=\"markdown\">\n# Café\n</cell>\n"
	const sum = "<cell id=\"sum\" type=\"code\">\n1 +\n1\n<output>\n2\n</output>\n<output>\nE: bad\nhere\n</output>\n</cell>\n"
	f.gives("Read", `{"file_path":"n.ipynb"}`, title+sum)
	f.gives("Read", `{"file_path":"n.ipynb","limit":1}`, title+"[There are more cells: Read on with offset 2.]")
	f.gives("NotebookRead", `{"notebook_path":"n.ipynb","cell_id":"sum"}`, sum)
	f.gives("Read", `{"file_path":"broken.ipynb"}`, "     1\t<<<<<<< ours\n")
	f.refuses("NotebookRead", `{"notebook_path":"broken.ipynb"}`, "not valid JSON")
	if got := f.call("NotebookRead", `{"notebook_path":"plot.ipynb"}`); len(got.Media) != 1 || !strings.Contains(got.Body, `id="cell-0"`) {
		t.Errorf("got %q with %v", got.Body, got.Media)
	}
}

func TestNotebookEditKeepsAllElse(t *testing.T) {
	t.Parallel()
	const inserted = "  {\n   \"cell_type\": \"markdown\",\n   \"id\": \"NEW\",\n   \"metadata\": {},\n   \"source\": [\n    \"x\"\n   ]\n  }"
	for input, want := range map[string]string{
		`"cell_id":"title","new_source":"<é>"`: notebookOf(strings.Replace(titleCell, `# Caf\u00e9`, "<é>", 1), codeCell),
		`"cell_id":"cell-1","new_source":"a\nb"`: notebookOf(titleCell, "  {\n   \"cell_type\": \"code\",\n   \"execution_count\": null,\n   \"id\": \"sum\",\n"+
			"   \"metadata\": {},\n   \"outputs\": [],\n   \"source\": [\n    \"a\\n\",\n    \"b\"\n   ]\n  }"),
		`"cell_id":"sum","new_source":"x","cell_type":"markdown"`:                      notebookOf(titleCell, strings.Replace(inserted, "NEW", "sum", 1)),
		`"edit_mode":"insert","new_source":"x","cell_type":"markdown"`:                 notebookOf(inserted, titleCell, codeCell),
		`"edit_mode":"insert","cell_id":"sum","new_source":"x","cell_type":"markdown"`: notebookOf(titleCell, codeCell, inserted),
		`"edit_mode":"delete","cell_id":"title"`:                                       notebookOf(codeCell),
		`"edit_mode":"delete","cell_id":"sum"`:                                         notebookOf(titleCell),
	} {
		windows := func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }
		f := newFixture(t, map[string]string{"unix.ipynb": notebookOf(titleCell, codeCell), "windows.ipynb": windows(notebookOf(titleCell, codeCell))})
		for name, want := range map[string]string{"unix.ipynb": want, "windows.ipynb": windows(want)} {
			f.call("Read", fmt.Sprintf(`{"file_path":%q}`, name))
			got := f.call("NotebookEdit", fmt.Sprintf(`{"notebook_path":%q,%s}`, name, input))
			f.holds(name, strings.Replace(want, "NEW", regexp.MustCompile(`\w+$`).FindString(got.Body), 1))
		}
	}
}

func TestNotebookEditMistakes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, map[string]string{"n.ipynb": notebookOf(titleCell), "old.ipynb": `{"cells":[],"nbformat":4,"nbformat_minor":2}`})
	f.refuses("NotebookEdit", `{"notebook_path":"n.ipynb","cell_id":"title","new_source":""}`, "has not been read")
	f.call("NotebookRead", `{"notebook_path":"n.ipynb"}`)
	for input, why := range map[string]string{
		`"cell_id":"cell-1","new_source":""`: "has no cell", `"new_source":""`: "cell_id is missing", `"cell_id":"title"`: "new_source is missing",
		`"edit_mode":"insert","new_source":""`: "cell_type must be", `"edit_mode":"move"`: "edit_mode must be",
	} {
		f.refuses("NotebookEdit", `{"notebook_path":"n.ipynb",`+input+"}", why)
	}
	f.refuses("Edit", `{"file_path":"n.ipynb","old_string":"# Caf","new_string":"two\nlines"}`, "NotebookEdit")
	f.holds("n.ipynb", notebookOf(titleCell))

	f.gives("Read", `{"file_path":"old.ipynb"}`, "[The notebook has 0 cells.]")
	f.call("NotebookEdit", `{"notebook_path":"old.ipynb","edit_mode":"insert","cell_type":"code","new_source":""}`)
	f.holds("old.ipynb", `{"cells":[{"cell_type": "code","execution_count": null,"metadata": {},"outputs": [],"source": []}],"nbformat":4,"nbformat_minor":2}`)
}

func TestNotebookEditHitsNoOtherCell(t *testing.T) {
	t.Parallel()
	cell := func(id, source string) string {
		return fmt.Sprintf(`  {"cell_type": "raw", "id": %q, "source": %q}`, id, source)
	}
	f := newFixture(t, map[string]string{
		"numbered.ipynb": notebookOf(cell("cell-1", "a"), cell("cell-2", "b")), "twins.ipynb": notebookOf(cell("x", "a"), cell("x", "b")),
		"old.ipynb": notebookOf(cell("", "a"), cell("", "b")),
	})
	f.call("Read", `{"file_path":"numbered.ipynb"}`)
	f.refuses("NotebookEdit", `{"notebook_path":"numbered.ipynb","cell_id":"cell-0","edit_mode":"delete"}`, "has no cell")

	f.gives("Read", `{"file_path":"twins.ipynb","offset":2}`, "<cell id=\"x-at-1\" type=\"raw\">\nb\n</cell>\n")
	f.gives("NotebookEdit", `{"notebook_path":"twins.ipynb","cell_id":"x-at-1","edit_mode":"delete"}`, "Updated twins.ipynb")
	f.holds("twins.ipynb", notebookOf(cell("x", "a")))

	f.call("Read", `{"file_path":"old.ipynb"}`)
	f.gives("NotebookEdit", `{"notebook_path":"old.ipynb","cell_id":"cell-0","edit_mode":"delete"}`, "Updated old.ipynb. Later cells have new ids: cell-1 is now cell-0, and so on")
}
