package terminal

import "testing"

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"plain \"é\" 数据\n\t\\": "plain \"é\" 数据\n\t\\",
		"\x1b[2Jgone\a":        `\x1b[2Jgone\a`,
		"failed\rpassed":       `failed\rpassed`,
		"\u009b31m \x9b \x7f":  `\u009b31m \x9b \x7f`,
		"abc\u202efed\u2028":   `abc\u202efed\u2028`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %q, want %q", text, got, want)
		}
	}
}
