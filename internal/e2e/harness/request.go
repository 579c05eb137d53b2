package harness

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// Request is one of an operator's requests to the API server.
type Request struct {
	Time   time.Time
	Method string
	// Resource is such as "statefulsets" or "clusters/status". It is empty for discovery.
	Resource string
	// Name is empty for a list, a watch or a creation.
	Name  string
	Watch bool
	// Code is the API server's answer, or 0 if the request has not reached it.
	Code int
}

func parseRequest(r *http.Request) Request {
	request := Request{Time: time.Now(), Method: r.Method, Watch: r.URL.Query().Get("watch") == "true"}
	// /api/VERSION or /apis/GROUP/VERSION, then [/namespaces/NAMESPACE]/RESOURCE[/NAME[/SUBRESOURCE]]
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	prefix := 3
	if parts[0] == "api" {
		prefix = 2
	}
	parts = parts[min(prefix, len(parts)):]
	if len(parts) > 2 && parts[0] == "namespaces" {
		parts = parts[2:]
	}
	if len(parts) > 0 {
		request.Resource = parts[0]
	}
	if len(parts) > 1 {
		request.Name = parts[1]
	}
	if len(parts) > 2 {
		request.Resource += "/" + parts[2]
	}
	return request
}

// IsWrite reports whether the request changes an object. Events do not count: nothing depends on them.
func (r Request) IsWrite() bool { return r.Method != http.MethodGet && r.Resource != "events" }

// Writes reports whether the request changes an object of the given resource.
func (r Request) Writes(resource string) bool { return r.IsWrite() && r.Resource == resource }

// WritesRecord reports whether the request updates a cluster's record.
func (r Request) WritesRecord() bool {
	return r.Writes("configmaps") && r.Method != http.MethodDelete && strings.HasSuffix(r.Name, "-ballast")
}

// Accepted reports whether the API server answered with success.
func (r Request) Accepted() bool { return r.Code/100 == 2 }

func (r Request) String() string {
	method := r.Method
	if r.Watch {
		method = "WATCH"
	}
	return fmt.Sprintf("%s %s %s %s: %d", r.Time.Format("15:04:05.000"), method, r.Resource, r.Name, r.Code)
}
