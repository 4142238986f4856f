package devfleet

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// Journal has the writes of some servers, as their common etcd stores them. So they are
// in one order, and have no gap where a server was down.
type Journal struct {
	servers []*Server
	watch   clientv3.WatchChan
}

// Write is one change of an object. Before is nil for its creation, and After for its
// deletion. Objects are in their storage version, and have no resourceVersion.
type Write struct{ Before, After *unstructured.Unstructured }

// OpenJournal keeps the servers' writes from now until ctx ends.
func (f *Fleet) OpenJournal(ctx context.Context, servers ...*Server) (*Journal, error) {
	now, err := f.etcd.client.Get(ctx, "/")
	if err != nil {
		return nil, fmt.Errorf("opening a journal: %w", err)
	}
	return &Journal{servers, f.etcd.client.Watch(ctx, "/", clientv3.WithPrefix(), clientv3.WithRev(now.Header.Revision+1))}, nil
}

// Read calls see for each write to a wanted key, such as "deployments/default/web", until
// the journal's context ends. The first write that it sees of an object counts as its creation.
func (j *Journal) Read(wanted func(key string) bool, see func(Write)) error {
	last := map[string]*unstructured.Unstructured{}
	for batch := range j.watch {
		if batch.CompactRevision != 0 {
			return fmt.Errorf("the journal has a gap: %w", batch.Err())
		}
		for _, event := range batch.Events {
			key := string(event.Kv.Key)
			if !j.holds(key, wanted) {
				continue
			}
			write := Write{Before: last[key]}
			if delete(last, key); event.Type == clientv3.EventTypePut {
				var err error
				if write.After, err = decodeStored(event.Kv.Value); err != nil {
					return fmt.Errorf("reading %s: %w", key, err)
				}
				last[key] = write.After
			}
			if write != (Write{}) {
				see(write)
			}
		}
	}
	return nil
}

func (j *Journal) holds(key string, wanted func(string) bool) bool {
	for _, server := range j.servers {
		if rest, ok := strings.CutPrefix(key, server.prefix); ok {
			return wanted(rest)
		}
	}
	return false
}

// decodeStored reads a custom resource's JSON, or a built-in kind's protobuf.
func decodeStored(value []byte) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	if bytes.HasPrefix(value, []byte("{")) {
		return object, object.UnmarshalJSON(value)
	}
	typed, kind, err := scheme.Codecs.UniversalDeserializer().Decode(value, nil, nil)
	if err != nil {
		return nil, err
	}
	object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	object.SetGroupVersionKind(*kind)
	return object, err
}
