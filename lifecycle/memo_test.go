package lifecycle

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/ballast-k8s/ballast/internal/record"
)

// A field that is added to one of the two memos must be added to the other, and to their conversions.
func TestAMemoSurvivesItsConversion(t *testing.T) {
	const text = `{"primary":"db-1","epoch":2,"members":3,"down":true,"catchingUp":true,"chosen":"db-2"}`
	var fields map[string]json.RawMessage
	var memo Memo
	if json.Unmarshal([]byte(text), &fields) != nil || json.Unmarshal([]byte(text), &memo) != nil {
		t.Fatal("the sample does not decode")
	}
	if guard := 1; reflect.TypeFor[Memo]().NumField()-guard != len(fields) || reflect.TypeFor[record.Memo]().NumField() != len(fields) {
		t.Fatal("the sample does not have each field of both memos")
	}
	if got, _ := json.Marshal(memoOf(memo.recorded())); string(got) != text {
		t.Errorf("got %s, want %s", got, text)
	}
}
