package contract

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ballast-k8s/ballast/ha"
)

// Cluster is how a [Suite]'s functions reach the component under test.
type Cluster struct {
	_ [0]func()

	// Site gives the namespace, the component's spec and the names of its objects.
	ha.Site
	// Client is confined to the namespace, and reads from a cache.
	Client client.Client

	server apiServer
}

// ServiceAddress returns the IP address of a pod to which the component's main Service sends clients. That is
// the primary if there is one, or else any member that is ready.
func (c *Cluster) ServiceAddress(ctx context.Context) (string, error) {
	var list discoveryv1.EndpointSliceList
	if err := c.Client.List(ctx, &list, client.MatchingLabels{discoveryv1.LabelServiceName: c.Names().Workload()}); err != nil {
		return "", err
	}
	var addresses []string
	for _, slice := range list.Items {
		for _, endpoint := range slice.Endpoints {
			if ready := endpoint.Conditions.Ready; ready == nil || *ready {
				addresses = append(addresses, endpoint.Addresses...)
			}
		}
	}
	if len(addresses) == 0 {
		return "", fmt.Errorf("the Service %s has no endpoint", c.Names().Workload())
	}
	return addresses[rand.IntN(len(addresses))], nil
}

// Pods returns the members' pods.
func (c *Cluster) Pods(ctx context.Context) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := c.Client.List(ctx, &list, client.MatchingLabels(c.Names().Labels()))
	return list.Items, err
}

// Credentials returns the contents of the component's credentials Secret.
func (c *Cluster) Credentials(ctx context.Context) (username, password string, err error) {
	var secret corev1.Secret
	err = c.Client.Get(ctx, client.ObjectKey{Name: c.CredentialsSecret()}, &secret)
	return string(secret.Data[corev1.BasicAuthUsernameKey]), string(secret.Data[corev1.BasicAuthPasswordKey]), err
}

// Exec runs a command in a member's main container, and returns its output.
func (c *Cluster) Exec(ctx context.Context, member string, command ...string) (string, error) {
	return c.execIn(ctx, member, c.Component.Name, command...)
}

func (c *Cluster) execIn(ctx context.Context, pod, container string, command ...string) (string, error) {
	request := c.server.typed.CoreV1().RESTClient().Post().Namespace(c.Namespace).Resource("pods").Name(pod).SubResource("exec").
		VersionedParams(&corev1.PodExecOptions{Container: container, Command: command, Stdout: true, Stderr: true}, clientscheme.ParameterCodec)
	executor, err := remotecommand.NewSPDYExecutor(c.server.config, http.MethodPost, request.URL())
	if err != nil {
		return "", err
	}
	var stdout, stderr strings.Builder
	err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: &stdout, Stderr: &stderr})
	switch {
	case err == nil:
		return stdout.String(), nil
	case ctx.Err() != nil: // the streams may still be writing
		return "", fmt.Errorf("running %s in %s: %w", command, pod, err)
	}
	return "", fmt.Errorf("running %s in %s: %w: %s", command, pod, err, strings.TrimSpace(stderr.String()))
}

// Freeze sends SIGSTOP to the processes in a member's main container whose command line begins with prefix, and
// returns a function that sends them SIGCONT. Most systems need no other [Suite.Stall].
//
// The container needs sh and tr. Process 1 ignores SIGSTOP, so to freeze a container's own command, set
// shareProcessNamespace in the component's template.
func (c *Cluster) Freeze(ctx context.Context, member, prefix string) (thaw func(context.Context) error, err error) {
	out, err := c.Exec(ctx, member, "sh", "-c", freezeScript, "freeze", prefix)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) error {
		_, err := c.Exec(ctx, member, append([]string{"sh", "-c", thawScript, "thaw"}, strings.Fields(out)...)...)
		return err
	}, nil
}

const freezeScript = `found=
for dir in /proc/[0-9]*; do
  pid=${dir#/proc/}
  case $(tr '\0' ' ' 2>/dev/null <"$dir/cmdline") in
    "$1"*)
      [ "$pid" != 1 ] || { echo "process 1 ignores SIGSTOP; set shareProcessNamespace" >&2; exit 1; }
      kill -STOP "$pid" && found="$found $pid" ;;
  esac
done
[ -n "$found" ] || { echo "no command line begins with $1" >&2; exit 1; }
echo "$found"`

// thawScript passes over a process that has been killed meanwhile.
const thawScript = `for pid; do [ ! -e "/proc/$pid" ] || kill -CONT "$pid" || exit; done`
