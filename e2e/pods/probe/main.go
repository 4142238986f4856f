// Probe is the program in the pods of the test add-ons.
//
//	probe               sleeps, as a pod's sandbox does
//	probe renew LEASE   keeps a Lease renewed
//	probe serve         is ready on :8080/ready, as a POST to /ready/true or /ready/false decides
//	probe record NAME   proves that it ran, by creating a ConfigMap
//	probe crash SECRET  leaves a termination message and a log line, and exits with 42
//	probe eat           uses 256 MiB of memory, and sleeps
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	switch {
	case len(args) == 0:
		<-ctx.Done()
		return nil
	case len(args) == 1 && args[0] == "serve":
		return serve(ctx)
	case len(args) == 2 && args[0] == "renew":
		return renew(ctx, args[1])
	case len(args) == 2 && args[0] == "record":
		return record(ctx, args[1])
	case len(args) == 2 && args[0] == "crash":
		log.Print(args[1], os.WriteFile("/dev/termination-log", []byte(args[1]), 0o600))
		os.Exit(42)
	case len(args) == 1 && args[0] == "eat":
		meal := bytes.Repeat([]byte{1}, 256<<20)
		<-ctx.Done()
		runtime.KeepAlive(meal)
		return nil
	}
	return fmt.Errorf("unknown arguments %q", args)
}

func serve(ctx context.Context) error {
	var unready atomic.Bool
	mux := http.NewServeMux()
	mux.HandleFunc("POST /ready/{ready}", func(_ http.ResponseWriter, r *http.Request) {
		unready.Store(r.PathValue("ready") != "true")
	})
	mux.HandleFunc("GET /ready", func(w http.ResponseWriter, _ *http.Request) {
		if unready.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	server := &http.Server{Addr: ":8080", Handler: mux}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func renew(ctx context.Context, name string) error {
	config, namespace, err := inCluster()
	if err != nil {
		return err
	}
	leases := coordinationclient.NewForConfigOrDie(config).Leases(namespace)
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		lease := coordinationapply.Lease(name, namespace).WithSpec(coordinationapply.LeaseSpec().WithRenewTime(metav1.NowMicro()))
		if _, err := leases.Apply(ctx, lease, metav1.ApplyOptions{FieldManager: "probe"}); err != nil {
			log.Print(err)
		}
	}, time.Second)
	return nil
}

func record(ctx context.Context, name string) error {
	config, namespace, err := inCluster()
	if err != nil {
		return err
	}
	pod, err := os.Hostname()
	if err != nil {
		return err
	}
	proof := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"pod": pod}}
	_, err = coreclient.NewForConfigOrDie(config).ConfigMaps(namespace).Create(ctx, proof, metav1.CreateOptions{})
	return err
}

func inCluster() (config *rest.Config, namespace string, err error) {
	if config, err = rest.InClusterConfig(); err != nil {
		return nil, "", err
	}
	content, err := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
	return config, strings.TrimSpace(string(content)), err
}
