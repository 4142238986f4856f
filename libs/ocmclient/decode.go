package ocmclient

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// lenientCodecs is a serializer whose decoders are lenient.
type lenientCodecs struct{ runtime.NegotiatedSerializer }

func (c lenientCodecs) DecoderToVersion(decoder runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return lenient{c.NegotiatedSerializer.DecoderToVersion(decoder, version)}
}

type lenient struct{ strict runtime.Decoder }

func (d lenient) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	obj, kind, err := d.decodeBounded(data, defaults, into)
	if err == nil {
		return obj, kind, nil
	}
	cleaned, cleanErr := d.clean(data)
	if cleanErr != nil {
		return obj, kind, err
	}
	if into != nil {
		reflect.ValueOf(into).Elem().SetZero() // The first attempt filled some of it.
	}
	return d.strict.Decode(cleaned, defaults, into)
}

// clean returns an object, or a list, without the statuses that cannot be decoded.
func (d lenient) clean(data []byte) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, err
	}
	if list, ok := fields["items"]; ok {
		var items []json.RawMessage
		err := json.Unmarshal(list, &items)
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = d.clean(items[i])
		}
		if err == nil {
			fields["items"], err = json.Marshal(items)
		}
		if err != nil {
			return nil, err
		}
		return json.Marshal(fields)
	}

	_, _, cause := d.decodeBounded(data, nil, nil)
	if _, hasStatus := fields["status"]; cause == nil || !hasStatus {
		return data, cause
	}
	var obj metav1.PartialObjectMetadata
	if err := json.Unmarshal(data, &obj); err != nil {
		return nil, err
	}
	slog.Warn("ignoring a status that cannot be read", "kind", obj.Kind, "namespace", obj.Namespace, "name", obj.Name,
		"error", fmt.Sprintf("%.200s", cause))
	delete(fields, "status")
	return json.Marshal(fields)
}

func (d lenient) decodeBounded(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	if err := checkQuantities(data); err != nil {
		return nil, nil, err
	}
	return d.strict.Decode(data, defaults, into)
}

// modestQuantity leaves out those, such as 1e-999999999, that take hours to parse.
var modestQuantity = regexp.MustCompile(`^"?[-+.0-9]{1,40}([A-Za-z]{0,2}|[eE][-+]?[0-9]{1,2})"?$`)

// checkQuantities looks at the only ones that a cluster can write: its capacity.
func checkQuantities(data []byte) error {
	if !bytes.Contains(data, []byte(`"capacity":`)) && !bytes.Contains(data, []byte(`"allocatable":`)) {
		return nil
	}
	type cluster struct {
		Status struct{ Capacity, Allocatable map[string]json.RawMessage }
	}
	var one struct {
		cluster
		Items []cluster
	}
	_ = json.Unmarshal(data, &one) // What is of another shape holds no quantity.
	for _, c := range append(one.Items, one.cluster) {
		for _, resources := range []map[string]json.RawMessage{c.Status.Capacity, c.Status.Allocatable} {
			for _, quantity := range resources {
				if !modestQuantity.Match(quantity) {
					return errors.New("a quantity is out of range")
				}
			}
		}
	}
	return nil
}
