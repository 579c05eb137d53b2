package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/httpstream"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport/spdy"

	"github.com/ballast-k8s/ballast/ha"
	"github.com/ballast-k8s/ballast/lifecycle"
)

const (
	portForwardProtocol = "portforward.k8s.io"
	// tunnelTimeout replaces the operator's deadline for a probe, which assumes a direct connection.
	tunnelTimeout = 10 * time.Second
)

// throughTunnels makes the engines probe through a port-forward. From a workstation, a pod's IP
// address is unreachable or belongs to an unrelated host.
func throughTunnels(p lifecycle.Planner, config *rest.Config) lifecycle.Planner {
	p.Engines = slices.Clone(p.Engines)
	for i, engine := range p.Engines {
		if engine.Probe == nil {
			continue
		}
		p.Engines[i].Probe = func(ctx context.Context, c ha.Conn, member string) (ha.Report, error) {
			c.Dial = func(ctx context.Context, _, address string) (net.Conn, error) {
				host, port, _ := net.SplitHostPort(address)
				for _, pod := range c.Pods {
					if pod.Status.PodIP == host {
						return tunnel(ctx, config, pod, port)
					}
				}
				return nil, fmt.Errorf("%s is not the address of a member", address)
			}
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tunnelTimeout)
			defer cancel()
			return engine.Probe(ctx, c, member)
		}
	}
	return p
}

// tunnel returns a connection to a pod's port, by way of the API server.
func tunnel(ctx context.Context, config *rest.Config, pod *corev1.Pod, port string) (net.Conn, error) {
	carrier, err := upgrade(ctx, config, pod)
	if err != nil {
		return nil, err
	}
	stream, err := openStream(carrier, port)
	if err != nil {
		_ = carrier.Close()
		return nil, err
	}
	// A pipe adds the deadlines that a stream lacks. Whichever end hangs up, both copies end.
	near, far := net.Pipe()
	go func() {
		_, _ = io.Copy(stream, far)
		_ = carrier.Close()
	}()
	go func() {
		_, _ = io.Copy(far, stream)
		_ = far.Close()
	}()
	return near, nil
}

func upgrade(ctx context.Context, config *rest.Config, pod *corev1.Pod) (httpstream.Connection, error) {
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	url := core.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("portforward").URL()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url.String(), nil)
	if err != nil {
		return nil, err
	}
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return nil, err
	}

	// The handshake ignores the context, and an unreachable kubelet never answers it.
	type outcome struct {
		carrier httpstream.Connection
		err     error
	}
	done := make(chan outcome)
	go func() {
		carrier, _, err := spdy.Negotiate(upgrader, &http.Client{Transport: transport}, request, portForwardProtocol)
		select {
		case done <- outcome{carrier, err}:
		case <-ctx.Done():
			if err == nil {
				_ = carrier.Close()
			}
		}
	}()
	select {
	case o := <-done:
		return o.carrier, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// openStream opens the error and data streams that the protocol requires, and returns the data
// stream. A failure reported on the error stream also closes the data stream.
func openStream(carrier httpstream.Connection, port string) (httpstream.Stream, error) {
	headers := http.Header{}
	headers.Set(corev1.PortHeader, port)
	headers.Set(corev1.PortForwardRequestIDHeader, "0")
	headers.Set(corev1.StreamType, corev1.StreamTypeError)
	failures, err := carrier.CreateStream(headers.Clone())
	if err != nil {
		return nil, err
	}
	go func() { _, _ = io.Copy(io.Discard, failures) }() // an unread stream would block the connection
	headers.Set(corev1.StreamType, corev1.StreamTypeData)
	return carrier.CreateStream(headers)
}
