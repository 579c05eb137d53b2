package lifecycle_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// harmful matches what a remedy may do to data, and admits the words with which it says so.
var (
	harmful = regexp.MustCompile(`(?i)\bdelet(e|ing)\b|\bdrop|\brm\b|taint node|--force|remove .*finalizer|--overwrite pvc|to promote|` +
		`\{remedy\.(Rebuild|Reinitialize|StartFrom|SkipHook)\}`)
	admits = regexp.MustCompile(`(?i)destroy|discard|\blos(e|es|t)\b|gives? up|overwrite (that )?data|corrupt|holds no data|does nothing to a valid`)
)

// TestEveryRemedySaysWhatItCosts reads the source, as no set of scenarios reaches every remedy. It takes each text that is
// put together in one expression, and that is a Remedy or an Advice, offers a command, or reads like an instruction.
func TestEveryRemedySaysWhatItCosts(t *testing.T) {
	t.Parallel()
	var remedies, risky int
	for _, pattern := range []string{"*.go", "internal/*/*.go", "reconciler/*.go", "../ha/*.go", "../ha/*/*.go"} {
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			if strings.HasSuffix(file, "_test.go") || strings.HasPrefix(file, "internal/remedy/") || strings.HasSuffix(file, "/script.go") {
				continue
			}
			for _, text := range remediesIn(t, file) {
				if remedies++; harmful.MatchString(text) {
					if risky++; !admits.MatchString(text) {
						t.Errorf("%s: this does not say what it costs: %s", file, text)
					}
				}
			}
		}
	}
	if t.Logf("%d remedies, %d of which can cost data", remedies, risky); remedies < 80 || risky < 15 {
		t.Error("the search has missed most of them")
	}
}

var instruction = regexp.MustCompile(`\{remedy\.|^ ?[A-Z].* .*\.\s*$`)

func remediesIn(t *testing.T, file string) (texts []string) {
	parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	ast.Inspect(parsed, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.KeyValueExpr:
			if key := types.ExprString(n.Key); key == "Remedy" || key == "Advice" {
				texts = append(texts, textOf(n.Value))
				return false
			}
		case *ast.BinaryExpr, *ast.BasicLit, *ast.CallExpr:
			call, isCall := n.(*ast.CallExpr)
			if isCall && !strings.HasPrefix(types.ExprString(call.Fun), "remedy.") && types.ExprString(call.Fun) != "fmt.Sprintf" {
				return true
			}
			if text := textOf(n); instruction.MatchString(text) {
				texts = append(texts, text)
				return false
			}
		}
		return true
	})
	return texts
}

// textOf joins the strings in an expression, with the name of each command of package remedy in braces.
func textOf(expression ast.Node) string {
	var text strings.Builder
	ast.Inspect(expression, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.BasicLit:
			literal, _ := strconv.Unquote(n.Value) // a number adds nothing
			text.WriteString(literal)
		case *ast.SelectorExpr:
			if types.ExprString(n.X) == "remedy" {
				text.WriteString(" {" + types.ExprString(n) + "} ")
			}
		}
		return true
	})
	return text.String()
}
