// Package wire decodes the JSON that API servers send, at a fraction of client-go's cost.
// client-go scans a watch event ten times: to frame it, to unwrap it and to find its
// kind, and validates it before each step. The serializers here give the same objects
// with encoding/json/v2, and leave whatever is unusual or faulty to client-go's own, so
// that errors stay the same too. Kinds that are built in need none: they come as protobuf.
package wire

import (
	"bytes"
	"net/http"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// tolerant accepts what encoding/json does, which also saves the checks.
var tolerant = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Codecs returns the serializer for a client of a scheme's types.
func Codecs(scheme *runtime.Scheme) runtime.NegotiatedSerializer {
	return replaceJSON(serializer.NewCodecFactory(scheme).WithoutConversion(), func(data []byte, kind schema.GroupVersionKind, into runtime.Object) runtime.Object {
		obj, err := runtime.UseOrCreateObject(scheme, scheme, kind, into)
		if err != nil || into != nil && obj != into {
			return nil
		}
		if json.Unmarshal(data, obj, tolerant) != nil {
			reflect.ValueOf(obj).Elem().SetZero()
			return nil
		}
		return obj
	})
}

// Dynamic is dynamic.NewForConfigAndClient with the decoder of this package.
func Dynamic(config *rest.Config, client *http.Client) (dynamic.Interface, error) {
	config = dynamic.ConfigFor(config)
	config.GroupVersion, config.NegotiatedSerializer = nil, replaceJSON(config.NegotiatedSerializer, decodeUnstructured)
	restClient, err := rest.UnversionedRESTClientForConfigAndClient(config, client)
	return dynamic.New(restClient), err
}

func decodeUnstructured(data []byte, kind schema.GroupVersionKind, into runtime.Object) runtime.Object {
	if into == nil {
		into = &unstructured.Unstructured{}
	}
	obj, single := into.(*unstructured.Unstructured)
	if !single || kind == (schema.GroupVersionKind{Version: "v1", Kind: "Status"}) {
		return nil
	}
	content, err := Object(data)
	if err != nil {
		return nil
	}
	obj.Object = content
	return obj
}

// decodeFunc decodes an object of a known kind, in into if that is not nil. It returns nil to decline.
type decodeFunc func(data []byte, kind schema.GroupVersionKind, into runtime.Object) runtime.Object

type codecs struct {
	runtime.NegotiatedSerializer
	mediaTypes []runtime.SerializerInfo
}

func (c codecs) SupportedMediaTypes() []runtime.SerializerInfo { return c.mediaTypes }

func replaceJSON(stock runtime.NegotiatedSerializer, decode decodeFunc) runtime.NegotiatedSerializer {
	mediaTypes := slices.Clone(stock.SupportedMediaTypes())
	for i, info := range mediaTypes {
		if info.MediaType == runtime.ContentTypeJSON {
			mediaTypes[i].Serializer = objectSerializer{info.Serializer, decode}
			mediaTypes[i].StreamSerializer = &runtime.StreamSerializerInfo{
				EncodesAsText: true, Serializer: eventSerializer{info.StreamSerializer.Serializer}, Framer: framer{info.StreamSerializer.Framer},
			}
		}
	}
	return codecs{stock, mediaTypes}
}

type objectSerializer struct {
	runtime.Serializer
	decode decodeFunc
}

func (s objectSerializer) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	if kind, found := kindOf(data); found {
		if obj := s.decode(data, kind, into); obj != nil {
			return obj, &kind, nil
		}
	}
	return s.Serializer.Decode(data, defaults, into)
}

// kindOf reads no further than it must. Servers send the kind ahead of all that is large.
func kindOf(data []byte) (_ schema.GroupVersionKind, found bool) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), tolerant)
	if open, err := decoder.ReadToken(); err != nil || open.Kind() != '{' {
		return schema.GroupVersionKind{}, false
	}
	var apiVersion, kind string
	for apiVersion == "" || kind == "" {
		name, err := decoder.ReadToken()
		if err != nil || name.Kind() != '"' {
			return schema.GroupVersionKind{}, false
		}
		switch name.String() {
		case "apiVersion":
			err = json.UnmarshalDecode(decoder, &apiVersion)
		case "kind":
			err = json.UnmarshalDecode(decoder, &kind)
		default:
			_, err = decoder.ReadValue()
		}
		if err != nil {
			return schema.GroupVersionKind{}, false
		}
	}
	version, err := schema.ParseGroupVersion(apiVersion)
	return version.WithKind(kind), err == nil
}
