// Package offline stands in for a hub that holds nothing, so that files alone
// say what there is to render.
package offline

import (
	"io"
	"net/http"
	"strings"

	"k8s.io/client-go/rest"

	"pennant.dev/pennant/cli/internal/hub"
)

// Hub returns clients that find nothing, and send nothing anywhere.
func Hub() (*hub.Hub, error) {
	return hub.New(&rest.Config{Host: "http://offline.invalid", Transport: empty{}, QPS: -1})
}

// empty answers as an API server with no objects would.
type empty struct{}

func (empty) RoundTrip(request *http.Request) (*http.Response, error) {
	// A path is /api/VERSION or /apis/GROUP/VERSION, and then pairs of a resource and a name.
	parts := strings.Split(strings.Trim(request.URL.Path, "/"), "/")
	if parts[0] == "apis" {
		parts = parts[1:]
	}
	code, body := http.StatusOK, `{"kind": "List", "apiVersion": "v1", "items": []}`
	if strings.HasSuffix(request.URL.Path, "/manifestworks") {
		body = `{"items": []}` // A typed client takes no other kind than its own.
	} else if len(parts)%2 == 0 {
		code, body = http.StatusNotFound, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 404, "reason": "NotFound",
			"message": "it is in none of the files", "details": {"name": "`+parts[len(parts)-1]+`"}}`
	}
	return &http.Response{
		StatusCode: code, Request: request, Body: io.NopCloser(strings.NewReader(body)),
		Header: http.Header{"Content-Type": {"application/json"}},
	}, nil
}
