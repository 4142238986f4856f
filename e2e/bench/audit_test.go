package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestRequestsAreTheContendersWholeLines(t *testing.T) {
	whole := `{"verb":"patch","userAgent":"work/v1","objectRef":{"resource":"manifestworks","subresource":"status"},"responseStatus":{"code":409}}
{"verb":"get","userAgent":"work/v1","objectRef":{"resource":"configmaps"},"responseStatus":{"code":200}}
{"verb":"create","userAgent":"` + ownAgent + `v0","objectRef":{"resource":"manifestworks"},"responseStatus":{"code":201}}
`
	got := requests{}
	length, err := got.read(strings.NewReader(whole + `{"verb":"still being writ`))
	if err != nil || length != int64(len(whole)) {
		t.Fatalf("read %d bytes (%v), want %d", length, err, len(whole))
	}
	if diff := cmp.Diff(requests{"patch manifestworks/status 409": 1, "get configmaps": 1}, got); diff != "" {
		t.Errorf("requests (-want +got):\n%s", diff)
	}
	if got.total() != 2 || got.writes() != 1 {
		t.Errorf("%d requests and %d writes, want 2 and 1", got.total(), got.writes())
	}
}
