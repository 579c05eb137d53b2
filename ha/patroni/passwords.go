package patroni

import (
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/text/unicode/norm"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/plan"
)

// credentials changes the passwords of the superuser and of the replication role in PostgreSQL. That of Patroni's
// API is kept nowhere, and changes with the restart.
func credentials() *ha.Credentials {
	return &ha.Credentials{Check: checkPassword, Accepts: acceptsPasswords, Set: setPasswords, Replicated: true}
}

// checkPassword admits what clients hash as it is. They normalize other text, and not all in the same way.
func checkPassword(password string) string {
	if !utf8.ValidString(password) || !norm.NFKC.IsNormalString(password) || strings.ContainsFunc(password, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return "has a character that is not printable, such as a newline at its end, or is not in Unicode's normal form KC"
	}
	return ""
}

// rotatedRoles has the key of each role's password, by the role's name in SQL.
func rotatedRoles() map[string]string {
	return map[string]string{"CURRENT_USER": corev1.BasicAuthPasswordKey, replicationUser: replicationPasswordKey}
}

// acceptsPasswords compares the stored verifiers. A login would prove nothing where pg_hba.conf trusts the operator.
func acceptsPasswords(ctx context.Context, c ha.Conn, member string) (bool, error) {
	conn, err := logIn(ctx, c, member)
	if err != nil {
		return false, err
	}
	defer func() { _ = conn.Close(ctx) }()
	var stored map[string]string
	const statement = `SELECT json_object_agg(CASE WHEN rolname = CURRENT_USER THEN 'CURRENT_USER' ELSE rolname END, rolpassword)
  FROM pg_authid WHERE rolname IN (CURRENT_USER, '` + replicationUser + `')`
	if err := query(ctx, conn, statement, &stored); err != nil {
		return false, err
	}
	for role, key := range rotatedRoles() {
		if password, rotates := c.Rotation[key]; rotates && !verifies(stored[role], password.Newest()) {
			return false, nil
		}
	}
	return true, nil
}

// setPasswords changes both in one transaction. It sends verifiers, so that no log of statements can hold a password.
// It waits for no synchronous standby, which may be the member that needs the change to end.
func setPasswords(ctx context.Context, c ha.Conn, call plan.Call) error {
	conn, err := logIn(ctx, c, call.Member)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	var statements strings.Builder
	for role, key := range rotatedRoles() {
		if password, rotates := c.Rotation[key]; rotates {
			fmt.Fprintf(&statements, "ALTER ROLE %s PASSWORD '%s';", role, verifier(password.Newest(), []byte(rand.Text()), scramIterations))
		}
	}
	_, err = conn.Exec(ctx, statements.String()).ReadAll()
	return err
}

// logIn connects as the superuser, with whichever of its passwords works.
func logIn(ctx context.Context, c ha.Conn, member string) (conn *pgconn.PgConn, err error) {
	pod, err := c.Pod(member)
	if err != nil {
		return nil, err
	}
	user := c.Rotation[corev1.BasicAuthUsernameKey].Current
	if user == "" {
		if user, err = c.Secret(ctx, c.Site.CredentialsSecret(), corev1.BasicAuthUsernameKey); err != nil {
			return nil, err
		}
	}
	passwords, err := c.Passwords(ctx, c.Site.CredentialsSecret(), corev1.BasicAuthPasswordKey)
	if err != nil {
		return nil, err
	}
	for _, password := range passwords {
		settings := map[string]string{"search_path": "pg_catalog", "synchronous_commit": "local", "log_statement": "none", "log_min_error_statement": "panic"}
		if conn, err = connect(ctx, c, pod, user, password, settings); !wrongPassword(err) {
			break
		}
	}
	return conn, err
}

// scramIterations is PostgreSQL's default, and maxIterations bounds the work that a server can ask of the operator.
const scramIterations, maxIterations = 4096, 1 << 20

// verifier returns what PostgreSQL stores for a password; see RFC 5803.
func verifier(password string, salt []byte, iterations int) string {
	salted, _ := pbkdf2.Key(sha256.New, password, salt, iterations, sha256.Size) // the length is valid
	derive := func(name string) []byte {
		mac := hmac.New(sha256.New, salted)
		mac.Write([]byte(name))
		return mac.Sum(nil)
	}
	storedKey, text := sha256.Sum256(derive("Client Key")), base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", iterations, text(salt), text(storedKey[:]), text(derive("Server Key")))
}

func verifies(stored, password string) bool {
	var iterations int
	var encodedSalt string
	_, err := fmt.Sscanf(strings.ReplaceAll(stored, "$", " "), "SCRAM-SHA-256 %d:%s", &iterations, &encodedSalt)
	salt, _ := base64.StdEncoding.DecodeString(encodedSalt) // a wrong one verifies nothing
	return err == nil && iterations <= maxIterations && stored == verifier(password, salt, iterations)
}
