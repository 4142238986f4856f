package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"
)

const probeTimeout = 5 * time.Second

// probe is the outcome of asking the managed API server how it is.
type probe struct {
	at time.Time
	// code is that of the answer, or 0 if there was none. Detail explains any but 200.
	code   int
	detail string
	// version is empty if it could not be read.
	version string
}

func (p probe) ok() bool { return p.code == http.StatusOK }

func runProbe(ctx context.Context, server rest.Interface) probe {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	p := probe{at: time.Now()}
	p.code, p.detail = check(ctx, server, "/livez")
	if p.code == http.StatusForbidden || p.code == http.StatusNotFound {
		p.code, p.detail = check(ctx, server, "/healthz")
	}
	if !p.ok() {
		return p
	}
	var info version.Info
	body, err := server.Get().AbsPath("/version").DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &info)
	}
	if err != nil {
		slog.WarnContext(ctx, "cannot read the cluster's Kubernetes version", "error", err)
	}
	p.version = info.GitVersion
	return p
}

func check(ctx context.Context, server rest.Interface, path string) (code int, detail string) {
	body, err := server.Get().AbsPath(path).MaxRetries(0).DoRaw(ctx)
	if err == nil {
		return http.StatusOK, ""
	}
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		code = int(refusal.Status().Code)
	}
	if len(body) > 0 {
		return code, string(body)
	}
	return code, err.Error()
}
