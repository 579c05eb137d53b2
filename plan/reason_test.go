package plan_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualHasEveryReason(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	manual, reasons := read("../docs/operating.md"), regexp.MustCompile(`Reason = "(\w+)"`).FindAllStringSubmatch(read("reason.go"), -1)
	if len(reasons) == 0 {
		t.Fatal("no reason was found")
	}
	for _, reason := range reasons {
		if !strings.Contains(manual, "`"+reason[1]+"`") {
			t.Errorf("docs/operating.md lacks %s", reason[1])
		}
	}
}
