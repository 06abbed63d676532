package notebook

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Replace returns the notebook's text with a cell's source replaced, and its type unless that is "".
// The cell's outputs go, since they are those of other code.
func (n Notebook) Replace(index int, source, cellType string) string {
	old := n.Cells[index].json
	cell := split(old.Raw)
	if cellType == "" || cellType == old.Get("cell_type").String() {
		cellType = old.Get("cell_type").String()
	} else {
		cell.set("cell_type", quote(cellType))
	}
	if old.Get("source").Type == gjson.String {
		cell.set("source", quote(source))
	} else {
		cell.set("source", lines(source, cell.lead, n.step()))
	}
	if cellType == "code" {
		cell.set("execution_count", "null")
		cell.set("outputs", "[]")
		cell.drop("attachments")
	} else {
		cell.drop("execution_count")
		cell.drop("outputs")
	}
	list := split(n.list.Raw)
	list.items[index].value = cell.String()
	return n.with(list)
}

// Insert returns the notebook's text with a new cell at an index, and that cell's id if it has one.
func (n Notebook) Insert(index int, source, cellType string) (text, id string) {
	list, step := split(n.list.Raw), n.step()
	if len(list.items) == 0 {
		list.tail = n.top().lead
		list.lead = list.tail + step
	}
	cell := container{open: "{", lead: list.lead + step, tail: list.lead, close: "}"}
	cell.set("cell_type", quote(cellType))
	cell.set("metadata", "{}")
	cell.set("source", lines(source, cell.lead, step))
	if gjson.Get(n.text, "nbformat_minor").Int() >= 5 { // earlier formats forbid ids
		id = strings.ToLower(rand.Text()[:8])
		cell.set("id", quote(id))
	}
	if cellType == "code" {
		cell.set("execution_count", "null")
		cell.set("outputs", "[]")
	}
	list.insert(index, item{value: cell.String()})
	return n.with(list), id
}

// Delete returns the notebook's text without a cell.
func (n Notebook) Delete(index int) string {
	list := split(n.list.Raw)
	list.remove(index)
	return n.with(list)
}

func (n Notebook) top() container {
	return split(strings.TrimSpace(strings.TrimPrefix(n.text, "\uFEFF")))
}

// step is one level of the file's indentation.
func (n Notebook) step() string {
	if lead := n.top().lead; strings.Contains(lead, "\n") {
		return strings.TrimLeft(lead, "\r\n")
	}
	return ""
}

func (n Notebook) with(list container) string {
	return n.text[:n.list.Index] + list.String() + n.text[n.list.Index+len(n.list.Raw):]
}

// lines writes text as Jupyter does, as the value of a field that follows lead.
func lines(text, lead, step string) string {
	list := container{open: "[", lead: lead + step, tail: lead, close: "]"}
	for line := range strings.Lines(text) {
		list.insert(len(list.items), item{value: quote(line)})
	}
	return list.String()
}

func quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // text always has an encoding
	return strings.TrimSpace(quoted.String())
}

// container is a JSON object or array, taken apart so that String gives back the same bytes.
type container struct {
	// lead is the space before the first item, and tail that after the last.
	open, lead, tail, close string
	items                   []item
}

type item struct {
	// gap stands between the item and the one before it: a comma, and space.
	gap string
	// label is a field's name with its colon.
	name, label, value string
}

func split(raw string) container {
	c, done := container{open: raw[:1], close: raw[len(raw)-1:]}, 1
	gjson.Parse(raw).ForEach(func(key, value gjson.Result) bool {
		before := raw[done:value.Index]
		label := strings.TrimLeft(before, ", \t\r\n")
		c.items = append(c.items, item{gap: strings.TrimSuffix(before, label), name: key.Str, label: label, value: value.Raw})
		done = value.Index + len(value.Raw)
		return true
	})
	if c.tail = raw[done : len(raw)-1]; len(c.items) > 0 {
		c.lead, c.items[0].gap = c.items[0].gap, ""
	}
	return c
}

func (c *container) String() string {
	if len(c.items) == 0 {
		return c.open + c.close
	}
	var text strings.Builder
	for i, it := range c.items {
		if i > 0 {
			text.WriteString(cmp.Or(it.gap, ","+c.lead))
		}
		text.WriteString(it.label + it.value)
	}
	return c.open + c.lead + text.String() + c.tail + c.close
}

func (c *container) insert(index int, it item) { c.items = slices.Insert(c.items, index, it) }

func (c *container) remove(index int) { c.items = slices.Delete(c.items, index, index+1) }

// set puts a new field where Jupyter, which sorts them, would.
func (c *container) set(name, value string) {
	if i := slices.IndexFunc(c.items, func(it item) bool { return it.name == name }); i >= 0 {
		c.items[i].value = value
		return
	}
	i := 0
	for i < len(c.items) && c.items[i].name < name {
		i++
	}
	c.insert(i, item{name: name, label: quote(name) + ": ", value: value})
}

func (c *container) drop(name string) {
	c.items = slices.DeleteFunc(c.items, func(it item) bool { return it.name == name })
}
