// Package terminal makes untrusted text safe to print. Specs, logs and error messages can contain
// escape sequences that a terminal would interpret, for example to hide a warning. This package
// replaces those characters with visible escapes.
package terminal

import (
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Acts reports whether a character is a control character: one that makes a terminal move the
// cursor, begin an escape sequence, or reorder the text that follows.
func Acts(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp))
}

// Escape replaces control characters, and bytes that are not UTF-8, with Go's string escapes.
func Escape(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if Acts(r) || r == utf8.RuneError && size == 1 {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// Writer escapes all that is written through it. Each write must hold whole characters.
type Writer struct{ To io.Writer }

func (w Writer) Write(p []byte) (int, error) {
	if _, err := io.WriteString(w.To, Escape(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}
