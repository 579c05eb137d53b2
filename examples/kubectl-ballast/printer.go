package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/ballast-k8s/ballast/examples/internal/terminal"
	"github.com/ballast-k8s/ballast/plan"
)

// tone is an ANSI style.
type tone string

const (
	plain   tone = ""
	heading tone = "1"
	faint   tone = "2"
	bad     tone = "31"
	good    tone = "32"
	notable tone = "33"
)

func toneOfRisk(r plan.Risk) tone {
	switch r {
	case plan.Safe:
		return plain
	case plan.Disruptive:
		return notable
	default:
		return bad
	}
}

// printer writes all of the plugin's output. Specs, logs and messages are untrusted text, so it
// escapes their control characters. The only escape sequences that it emits are its own colours.
type printer struct {
	to     io.Writer
	colour bool
}

func newPrinter(to io.Writer, isTerminal bool, getenv func(string) string) printer {
	return printer{to: to, colour: isTerminal && getenv("NO_COLOR") == "" && getenv("TERM") != "dumb"}
}

func (p printer) line(t tone, format string, args ...any) {
	text := terminal.Escape(fmt.Sprintf(format, args...))
	if p.colour && t != plain {
		text = "\x1b[" + string(t) + "m" + text + "\x1b[0m"
	}
	fmt.Fprintln(p.to, text)
}

// block prints each line of a text with a prefix.
func (p printer) block(t tone, prefix, text string) {
	for line := range strings.Lines(text) {
		p.line(t, "%s", strings.TrimRight(prefix+line, " \r\n"))
	}
}

// section begins a paragraph.
func (p printer) section(title string) {
	p.line(plain, "")
	p.line(heading, "%s", title)
}

type row struct {
	tone  tone
	cells []string
}

func (p printer) table(indent string, rows []row) {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	oneCell := strings.NewReplacer("\n", " ", "\t", " ")
	for _, r := range rows {
		for _, cell := range r.cells {
			fmt.Fprint(w, oneCell.Replace(terminal.Escape(cell)), "\t")
		}
		fmt.Fprintln(w)
	}
	_ = w.Flush() // a Builder cannot fail
	for i, line := range strings.Split(text.String(), "\n")[:len(rows)] {
		p.block(rows[i].tone, indent, line)
	}
}

// json prints a value as JSON. It also escapes the control characters that JSON allows but a
// terminal would interpret.
func (p printer) json(value any, indent string) error {
	var encoded, safe strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if terminal.Acts(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := io.WriteString(p.to, safe.String())
	return err
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
