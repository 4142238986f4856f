package devfleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.uber.org/zap"
)

type etcd struct {
	url    string
	server *embed.Etcd
	client *clientv3.Client
}

// startEtcd serves on a socket in dir, since any user of the machine could
// reach a port.
func startEtcd(dir string) (*etcd, error) {
	socket := url.URL{Scheme: "unix", Path: filepath.Join(dir, "etcd.sock")}
	if len(socket.Path) >= len(syscall.RawSockaddrUnix{}.Path) {
		return nil, fmt.Errorf("%s is too long for a socket: set TMPDIR to a shorter path", socket.Path)
	}
	config := embed.NewConfig()
	config.Dir = filepath.Join(dir, "etcd")
	config.ListenClientUrls = []url.URL{socket}
	config.AdvertiseClientUrls = []url.URL{socket}
	config.ListenPeerUrls = nil
	config.UnsafeNoFsync = true
	config.EnableGRPCGateway = false
	config.QuotaBackendBytes = 8 << 30
	config.TickMs, config.ElectionMs = 50, 250 // A lone member still waits to elect itself.
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())

	server, err := embed.StartEtcd(config)
	if err != nil {
		return nil, err
	}
	select {
	case <-server.Server.ReadyNotify():
		return &etcd{url: socket.String(), server: server, client: v3client.New(server.Server)}, nil
	case <-time.After(startTimeout):
		server.Close()
		return nil, errors.New("timed out")
	}
}

func (e *etcd) close() {
	_ = e.client.Close()
	e.server.Close()
}

// Written counts the bytes that the server puts into etcd from now on. Each call of the result
// returns them so far, by key.
func (s *Server) Written(ctx context.Context) func() (map[string]int, error) {
	etcd := s.fleet.etcd
	start := etcd.server.Server.KV().Rev()
	return func() (map[string]int, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		written, at, end := map[string]int{}, start, etcd.server.Server.KV().Rev()
		// Only a watch of every server's keys is sure to reach the last revision.
		for changes := etcd.client.Watch(ctx, "", clientv3.WithPrefix(), clientv3.WithRev(start+1)); at < end; {
			response := <-changes
			if err := cmp.Or(response.Err(), ctx.Err()); err != nil {
				return nil, fmt.Errorf("reading what %s has written: %w", s.Name, err)
			}
			for _, event := range response.Events {
				at = event.Kv.ModRevision
				if key, ours := strings.CutPrefix(string(event.Kv.Key), s.prefix); ours {
					written[key] += len(event.Kv.Key) + len(event.Kv.Value)
				}
			}
		}
		return written, nil
	}
}

// Backup is all that one server stored at one moment.
type Backup struct {
	values map[string]string
}

// Backup copies the server's data.
func (s *Server) Backup(ctx context.Context) (Backup, error) {
	stored, err := s.fleet.etcd.client.Get(ctx, s.prefix, clientv3.WithPrefix())
	if err != nil {
		return Backup{}, fmt.Errorf("backing up %s: %w", s.Name, err)
	}
	backup := Backup{values: make(map[string]string, len(stored.Kvs))}
	for _, kv := range stored.Kvs {
		backup.values[string(kv.Key[len(s.prefix):])] = string(kv.Value)
	}
	return backup, nil
}

// Restore stops the server, replaces its data, and starts it again. Objects keep
// their UIDs. As with "etcdutl snapshot restore --bump-revision", resource
// versions go on rising and clients must list again.
func (s *Server) Restore(ctx context.Context, backup Backup) error {
	return s.RestorePart(ctx, backup, func(string) bool { return true })
}

// RestorePart is Restore for only the objects whose key or stored form is picked.
// The others stay as they are, so tests that share a server can each lose their own past.
func (s *Server) RestorePart(ctx context.Context, backup Backup, picks func(stored string) bool) error {
	s.Stop()
	present, err := s.Backup(ctx)
	if err != nil {
		return err
	}
	etcd := s.fleet.etcd.client
	for key, value := range present.values {
		if _, kept := backup.values[key]; !kept && picks(key+" "+value) {
			if _, err := etcd.Delete(ctx, s.prefix+key); err != nil {
				return fmt.Errorf("restoring %s: %w", s.Name, err)
			}
		}
	}
	for key, value := range backup.values {
		if picks(key + " " + value) {
			if _, err := etcd.Put(ctx, s.prefix+key, value); err != nil {
				return fmt.Errorf("restoring %s: %w", s.Name, err)
			}
		}
	}
	return s.Restart(ctx)
}
