package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

var yamlError = regexp.MustCompile(`^error converting YAML to JSON: (?:yaml: )?(?:line (\d+): )?(.*)`)

// explainSyntax counts an error's line from the start of the file, where the decoder counts from the start
// of the document. It adds the likely cause, which an editor may not show.
func explainSyntax(err error, document []byte, linesBefore int) error {
	line, message := 0, err.Error()
	if syntax, ok := errors.AsType[utilyaml.JSONSyntaxError](err); ok {
		line, message = countLines(document[:min(int(syntax.Offset), len(document))])+1, syntax.Err.Error()
	} else if match := yamlError.FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1]) // 0 if the error has no line
		message = match[2]
	}
	where := fmt.Sprintf("line %d", linesBefore+line)
	if line == 0 {
		where = fmt.Sprintf("the document that begins on line %d", linesBefore+1)
	}
	message = fmt.Sprintf("%s: %.300s", where, message)

	number, inJSON := linesBefore, utilyaml.IsJSONBuffer(document)
	for text := range strings.Lines(string(document)) {
		number++
		if cause := likelyCause(text, inJSON); cause != "" {
			return fmt.Errorf("%s; line %d %s", message, number, cause)
		}
	}
	return errors.New(message)
}

// likelyCause says what a line has that comes of pasting, or of another format's habits.
func likelyCause(line string, inJSON bool) string {
	switch rest := strings.TrimLeft(line, " "); {
	case strings.Contains(line, "\x00"):
		return "has a zero byte, as UTF-16 without a byte order mark does; save the file as UTF-8"
	case strings.Contains(line, "\x1a"):
		return "has a Ctrl-Z character; take it off"
	case strings.HasPrefix(line, "%"):
		return "is a YAML directive, which kubectl does not read; take it off"
	case strings.HasPrefix(rest, "\t") && !inJSON:
		return "is indented with a tab, and YAML takes only spaces"
	case strings.HasPrefix(rest, "\u00a0"):
		return "is indented with no-break spaces, and YAML takes only plain ones"
	case strings.Contains(rest, ":\u00a0"), strings.HasPrefix(rest, "-\u00a0"):
		return "has a no-break space, and YAML takes only plain ones"
	case strings.HasPrefix(line, "```"):
		return "is a Markdown code fence; take it off"
	case strings.HasPrefix(rest, "//"), strings.HasPrefix(rest, "/*"):
		return "is a comment, which JSON cannot have and YAML begins with #"
	default:
		return ""
	}
}
