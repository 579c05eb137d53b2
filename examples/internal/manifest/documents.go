package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	strictjson "sigs.k8s.io/json"
)

// readText returns a file's text in UTF-8, with Unix line endings.
func readText(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	switch {
	case err != nil:
		return "", err
	case len(data) > MaxSize:
		return "", fmt.Errorf("it is larger than the limit of %d MiB", MaxSize>>20)
	}
	data, _, err = transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	text := strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(string(data))
	if err != nil {
		return "", fmt.Errorf("line %d is neither UTF-8 nor UTF-16 text; save the file as UTF-8", strings.Count(text, "\n")+1)
	}
	return text, nil
}

// readDocuments reads each of the parts that "---" separates.
func (p *parser) readDocuments(text string) error {
	// The YAML reader drops a last line that has no newline and exactly fills its buffer, so none may.
	documents := utilyaml.NewYAMLReader(bufio.NewReaderSize(strings.NewReader(text), len(text)+1))
	for linesBefore := 0; !p.gaveUp(); {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := p.readValues(document, linesBefore); err != nil {
			return explainSyntax(err, document, linesBefore)
		}
		linesBefore += countLines(document) + 1 // the reader drops the separator
	}
	return nil
}

// readValues reads a document: one value in YAML, or several in JSON, as jq prints them.
func (p *parser) readValues(document []byte, linesBefore int) error {
	decoder := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(document), len(document))
	for rest := document; !p.gaveUp(); {
		at := newPosition(p.file.Source, rest, linesBefore)
		if err := p.checkNode(at, nil, 0); err != nil {
			p.errs = append(p.errs, err)
			return nil
		}
		var data json.RawMessage
		switch err := decoder.Decode(&data); {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case len(data) == 0: // nothing is left, or only comments
			return nil
		}

		var value any
		duplicates, err := strictjson.UnmarshalStrict(data, &value)
		if err != nil {
			return err
		}
		for _, duplicate := range duplicates {
			p.fail(at, "", "%v", duplicate)
		}
		p.readObject(value, schema.GroupVersionKind{}, at)

		// The decoder returns JSON as it is written, so the next value begins after it. YAML has no next value.
		after, isJSON := bytes.CutPrefix(bytes.TrimSpace(rest), data)
		if !isJSON {
			return nil
		}
		linesBefore += countLines(rest[:bytes.Index(rest, data)+len(data)])
		rest = after
	}
	return nil
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }
