package patroni

import (
	"strings"
	"testing"
)

func TestVerifies(t *testing.T) {
	// The password, the salt and the count are those of the example in RFC 7677.
	const pencil = "SCRAM-SHA-256$4096:W22ZaJ0SNY7soEsUEjb6gQ==$WG5d8oPm3OtcPnkdi4Uo7BkeZkBFzpcXkuLmtbsT4qY=:wfPLwcE6nTWhTAmQ7tl2KeoiWGPlZqQxSrmfPwDl2dU="
	if !verifies(pencil, "pencil") || verifies(pencil, "pen") {
		t.Error("the verifier of pencil is not for pencil alone")
	}
	for _, stored := range []string{"", "pencil", "md5d4c27d5a0a1c1b6b0b1b2f3a4c5d6e7f", strings.Replace(pencil, "4096", "2000000000", 1)} {
		if verifies(stored, "pencil") {
			t.Errorf("%q verifies", stored)
		}
	}
}

func TestCheckPassword(t *testing.T) {
	for password, good := range map[string]bool{`it's $(x); \ -- ü`: true, "line\n": false, "\xff": false, "u\u0308": false, "no\u00a0break": false} {
		if problem := checkPassword(password); (problem == "") != good {
			t.Errorf("checkPassword(%q) = %q", password, problem)
		}
	}
}
