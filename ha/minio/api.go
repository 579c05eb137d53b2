package minio

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"github.com/aws/smithy-go/aws-http-auth/sigv4"
	v4 "github.com/aws/smithy-go/aws-http-auth/v4"
	corev1 "k8s.io/api/core/v1"

	"github.com/ballast-k8s/ballast/ha"
)

const (
	// These two answer 200 while the member sees that quorum in every erasure set. They need no credentials.
	writeQuorumPath = "/minio/health/cluster"
	readQuorumPath  = writeQuorumPath + "/read"
	// maintenancePath counts the other members' drives that are healing, in healingHeader.
	maintenancePath = writeQuorumPath + "?maintenance=true"
	healingHeader   = "X-Minio-Healing-Drives"
	// drivesPath lists every drive, as the member sees it. It is a part of the admin API.
	drivesPath = "/minio/admin/v3/storageinfo"

	// maxAnswer limits the size of a response. A drive takes about 2 KiB of it.
	maxAnswer = 16 << 20
)

var errRefused = errors.New("MinIO refuses the credentials")

// server is one member's HTTP API.
type server struct {
	conn ha.Conn
	pod  *corev1.Pod
}

type answer struct {
	status int
	header http.Header
	body   []byte
}

// drive is an entry in the answer from drivesPath.
type drive struct {
	Endpoint string `json:"endpoint"`
	// State is "ok" for a drive that is in use. An empty one is "offline" until MinIO has formatted it, and
	// so is one whose member does not answer.
	State string `json:"state"`
	// UUID is chosen when the deployment is created. A drive that replaces this one is given the same.
	UUID string `json:"uuid"`
	// Healing is cached for a second, and Progress is not.
	Healing  bool `json:"healing"`
	Progress *struct {
		Finished bool `json:"finished"`
	} `json:"heal_info"`

	Pool  int `json:"pool_index"`
	Set   int `json:"set_index"`
	Index int `json:"disk_index"`
}

func (d drive) online() bool { return d.State == "ok" }

func (d drive) healing() bool { return d.Healing || d.Progress != nil && !d.Progress.Finished }

// member returns the name of the drive's member. It is empty for a single drive, which has only a path.
func (d drive) member() string {
	endpoint, err := url.Parse(d.Endpoint)
	if err != nil {
		return ""
	}
	name, _, _ := strings.Cut(endpoint.Hostname(), ".")
	return name
}

func (s server) drives(ctx context.Context, root credentials.Credentials) ([]drive, error) {
	a, err := s.get(ctx, drivesPath, &root)
	switch {
	case err != nil:
		return nil, err
	case a.status == http.StatusForbidden:
		return nil, errRefused
	case a.status != http.StatusOK:
		return nil, s.unexpected(drivesPath, a)
	}
	var info struct{ Disks []drive }
	if err := json.Unmarshal(a.body, &info); err != nil {
		return nil, s.unexpected(drivesPath, a)
	}
	return info.Disks, nil
}

func (s server) unexpected(path string, a answer) error {
	return fmt.Errorf("ask %s for %s: it answered %d %.200q", s.pod.Name, path, a.status, a.body)
}

// get sends a request to the pod's IP address, which needs neither the cluster's DNS nor a ready pod. It
// signs the request if there are credentials; the password itself is never sent.
func (s server) get(ctx context.Context, path string, root *credentials.Credentials) (a answer, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("ask %s for %s: %w", s.pod.Name, path, err)
		}
	}()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+net.JoinHostPort(s.pod.Status.PodIP, strconv.Itoa(s3Port))+path, nil)
	if err == nil && root != nil {
		err = sign(request, *root)
	}
	if err != nil {
		return answer{}, err
	}
	// No connection is reused, because the address may belong to another pod a moment later. Any TLS is the connection's own.
	dial := func(context.Context, string, string) (net.Conn, error) { return s.conn.DialPod(ctx, s.pod, s3Port) }
	response, err := (&http.Transport{DialContext: dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return answer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	return answer{response.StatusCode, response.Header, body}, err
}

// sign names a region because a signature must. The admin API accepts any.
func sign(request *http.Request, root credentials.Credentials) error {
	signer := sigv4.New(func(o *v4.SignerOptions) { o.AddPayloadHashHeader = true })
	noBody := sha256.Sum256(nil)
	return signer.SignRequest(&sigv4.SignRequestInput{
		Request: request, PayloadHash: noBody[:], Credentials: root, Service: "s3", Region: "us-east-1",
	})
}
