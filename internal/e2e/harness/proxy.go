package harness

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	kubeconfig "k8s.io/client-go/tools/clientcmd/api"
)

// Interceptor decides the fate of each request but watches. It may block.
// Calling forward sends the request on, and reports whether the API server accepted it.
// The operator gets the answer when the interceptor returns, or a 502 if it never called forward.
type Interceptor func(r Request, forward func() (accepted bool))

// Proxy stands between one operator and the API server, so that a test can put its own steps between the operator's.
type Proxy struct {
	// UserAgent marks the operator's requests in the audit log.
	UserAgent string

	server   *httptest.Server
	upstream http.RoundTripper
	onWrite  func(r Request, answer []byte)
	closing  chan struct{}

	mu          sync.Mutex
	token       string // of the one process that may be served
	user        string // to impersonate, if any
	interceptor Interceptor
	thawed      chan struct{} // closed unless watches are frozen
	requests    []*Request
}

var errRefused = errors.New("refused by the test")

func newProxy(userAgent string, onWrite func(Request, []byte)) (*Proxy, error) {
	target, _, err := rest.DefaultServerUrlFor(suite.config)
	if err != nil {
		return nil, err
	}
	p := &Proxy{UserAgent: userAgent, onWrite: onWrite, closing: make(chan struct{}), thawed: make(chan struct{})}
	close(p.thawed)
	if p.upstream, err = rest.TransportFor(suite.config); err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0) // broken connections are the point
	p.server = httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     roundTripper(p.roundTrip),
		FlushInterval: -1,
		ErrorLog:      quiet,
	})
	p.server.Config.ErrorLog = quiet
	p.server.EnableHTTP2 = true
	p.server.StartTLS()
	return p, nil
}

// admit serves only the holder of token from now on, and writes its kubeconfig.
func (p *Proxy) admit(token, path string) error {
	p.mu.Lock()
	p.token = token
	p.mu.Unlock()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	return clientcmd.WriteToFile(kubeconfig.Config{
		Clusters:       map[string]*kubeconfig.Cluster{"e2e": {Server: p.server.URL, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*kubeconfig.AuthInfo{"e2e": {Token: token}},
		Contexts:       map[string]*kubeconfig.Context{"e2e": {Cluster: "e2e", AuthInfo: "e2e"}},
		CurrentContext: "e2e",
	}, path)
}

func (p *Proxy) revoke() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.token = ""
}

func (p *Proxy) admits(authorization string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.token != "" && authorization == "Bearer "+p.token
}

func (p *Proxy) shutDown() {
	close(p.closing)
	p.server.CloseClientConnections()
	p.server.Close()
}

// Intercept replaces the interceptor. With nil, everything passes.
func (p *Proxy) Intercept(i Interceptor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.interceptor = i
}

// ActAs gives later requests the rights of the named user, instead of the test's own. Open watches keep theirs.
func (p *Proxy) ActAs(user string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.user = user
}

// Requests returns the requests of all the operator's processes so far, oldest first.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests := make([]Request, len(p.requests))
	for i, r := range p.requests {
		requests[i] = *r
	}
	return requests
}

// RequestsSince returns those of Requests, from index first on, that match.
func (p *Proxy) RequestsSince(first int, match func(Request) bool) []Request {
	return slices.DeleteFunc(p.Requests()[first:], func(r Request) bool { return !match(r) })
}

// FreezeWatches holds back all watch events, so that the operator's cache goes stale, until thaw is called.
func (p *Proxy) FreezeWatches() (thaw func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	thawed := make(chan struct{})
	p.thawed = thawed
	return func() { close(thawed) }
}

func (p *Proxy) roundTrip(r *http.Request) (*http.Response, error) {
	authorization := r.Header.Get("Authorization")
	if !p.admits(authorization) {
		return nil, errRefused
	}
	r.Header.Del("Authorization")   // upstream adds the real one
	r.Header.Del("Accept-Encoding") // onWrite reads the answer
	r.Header.Set("User-Agent", p.UserAgent)

	request := parseRequest(r)
	p.mu.Lock()
	p.requests = append(p.requests, &request)
	intercept := p.interceptor
	if p.user != "" {
		r.Header.Set("Impersonate-User", p.user)
	}
	p.mu.Unlock()

	var response *http.Response
	err := errRefused
	forward := func() bool {
		if !p.admits(authorization) { // killed while the request was held
			return false
		}
		if response, err = p.send(r, request); err != nil { //nolint:bodyclose // the reverse proxy closes it
			return false
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		request.Code = response.StatusCode
		return request.Accepted()
	}
	if intercept == nil || request.Watch {
		forward()
	} else {
		intercept(request, forward)
	}
	return response, err
}

func (p *Proxy) send(r *http.Request, request Request) (*http.Response, error) {
	if request.IsWrite() {
		// A write on its way arrives whether or not its sender still waits.
		r = r.WithContext(context.WithoutCancel(r.Context()))
	}
	response, err := p.upstream.RoundTrip(r)
	switch {
	case err != nil:
		return nil, err
	case request.Watch:
		response.Body = &watchBody{response.Body, p}
	case request.IsWrite() && response.StatusCode/100 == 2:
		answer, err := io.ReadAll(response.Body)
		if err := errors.Join(err, response.Body.Close()); err != nil {
			return nil, err
		}
		p.onWrite(request, answer)
		response.Body = io.NopCloser(bytes.NewReader(answer))
	}
	return response, nil
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// watchBody delivers a watch's events only while watches are not frozen.
type watchBody struct {
	io.ReadCloser
	proxy *Proxy
}

func (b *watchBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.proxy.mu.Lock()
	thawed := b.proxy.thawed
	b.proxy.mu.Unlock()
	select {
	case <-thawed:
	case <-b.proxy.closing:
	}
	return n, err
}
