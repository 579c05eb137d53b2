package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// switchover is the operator's own call to Patroni. It names the current primary, so repeating it
// has no effect.
func (s *snapshot) switchover(ctx context.Context, from, to string) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	secret := s.secret()
	if secret == nil {
		return fmt.Errorf("switch over from %s: the Secret %s is gone", from, s.db.scope())
	}
	address := net.JoinHostPort(named[*corev1.Pod](s, from).Status.PodIP, "8008")
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+"/switchover",
		strings.NewReader(fmt.Sprintf(`{"leader":%q,"candidate":%q}`, from, to)))
	if err != nil {
		return err
	}
	request.SetBasicAuth("operator", string(secret.Data[internalPassword]))
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request) // without a proxy
	if err != nil {
		return fmt.Errorf("switch over from %s: %w", from, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		answer, _ := io.ReadAll(io.LimitReader(response.Body, 200)) // the status says enough without it
		return fmt.Errorf("switch over from %s: Patroni answered %s: %s", from, response.Status, answer)
	}
	return nil
}
