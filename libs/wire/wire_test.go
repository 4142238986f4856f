package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	"k8s.io/apimachinery/pkg/api/meta"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	restwatch "k8s.io/client-go/rest/watch"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/randfill"

	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	multicluster "pennant.dev/pennant/libs/api/multicluster/v1alpha2"
	"pennant.dev/pennant/libs/api/v1alpha1"
)

// pair is a serializer of this package, and the one of client-go's that it stands in for.
type pair struct{ ours, stock runtime.NegotiatedSerializer }

func pairs(t testing.TB) (scheme *runtime.Scheme, typed, untyped pair) {
	scheme = runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	builder := runtime.NewSchemeBuilder(workv1.Install, addonv1alpha1.Install, clusterv1.Install, v1alpha1.AddToScheme, identity.AddToScheme, multicluster.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	stock := dynamic.ConfigFor(&rest.Config{}).NegotiatedSerializer
	return scheme, pair{Codecs(scheme), serializer.NewCodecFactory(scheme).WithoutConversion()}, pair{replaceJSON(stock, decodeUnstructured), stock}
}

func negotiator(codecs runtime.NegotiatedSerializer) runtime.ClientNegotiator {
	return runtime.NewClientNegotiator(codecs, schema.GroupVersion{})
}

// agree decodes data both ways, in copies of into, and returns the error that both gave.
func (p pair) agree(t *testing.T, data []byte, into runtime.Object) error {
	t.Helper()
	var objects [2]runtime.Object
	var errs [2]error
	for i, codecs := range []runtime.NegotiatedSerializer{p.ours, p.stock} {
		decoder, err := negotiator(codecs).Decoder(runtime.ContentTypeJSON, nil)
		if err != nil {
			t.Fatal(err)
		}
		if into != nil {
			objects[i] = into.DeepCopyObject()
		}
		objects[i], _, errs[i] = decoder.Decode(data, nil, objects[i])
	}
	if !reflect.DeepEqual(objects[0], objects[1]) || fmt.Sprint(errs[0]) != fmt.Sprint(errs[1]) {
		t.Fatalf("%s into %T:\ngot  %+v, %v\nwant %+v, %v", data, into, objects[0], errs[0], objects[1], errs[1])
	}
	return errs[0]
}

func TestEveryKindIsDecodedAsByClientGo(t *testing.T) {
	scheme, typed, untyped := pairs(t)
	funcs := fuzzer.MergeFuzzerFuncs(metafuzzer.Funcs, func(serializer.CodecFactory) []any {
		return []any{func(raw *runtime.RawExtension, c randfill.Continue) {
			raw.Raw, _ = json.Marshal(map[string]any{c.String(0): c.Int63(), "list": []any{c.Float64(), nil}})
		}}
	})(serializer.NewCodecFactory(scheme))
	for kind := range scheme.AllKnownTypes() {
		empty, _ := scheme.New(kind)
		if _, isObject := empty.(metav1.Object); !isObject && !meta.IsListType(empty) {
			continue
		}
		for seed := range int64(20) {
			obj := empty.DeepCopyObject()
			randfill.NewWithSeed(seed).NilChance(0.2).NumElements(0, 2).Funcs(funcs...).Fill(obj)
			obj.GetObjectKind().SetGroupVersionKind(kind)
			data, err := json.Marshal(obj)
			if err = errors.Join(err, typed.agree(t, data, nil), typed.agree(t, data, empty), untyped.agree(t, data, nil)); err != nil {
				t.Fatalf("%s, seed %d: %v", kind, seed, err)
			}
			// Falling back gives the right object too, and only slowly.
			if typed.ours.SupportedMediaTypes()[0].Serializer.(objectSerializer).decode(data, kind, nil) == nil {
				t.Fatalf("%s, seed %d: it was left to client-go", kind, seed)
			}
		}
	}
}

const work = `{"apiVersion":"work.open-cluster-management.io/v1","kind":"ManifestWork",`

var unusual = []string{
	``, `null`, `[]`, `{}`, `{"kind":"ManifestWork"}`, `{"apiVersion":"a/b/c","kind":"K"}`, `{"apiVersion":"a/v1","kind":7}`,
	`{"kind":"Status","apiVersion":"v1","status":"Failure","code":410}`,
	`{"apiVersion":"a/v1","items":[{"apiVersion":"a/v1","kind":"K"}],"kind":"KList"}`,
	work + `"metadata":{"name":"a"}} x`, work + `"metadata":{"name":"a"`,
	work + `"metadata":{"Name":"a","labels":null,"finalizers":[]},"Spec":7}`,
	work + `"metadata":{"name":"a","name":"` + "\xff" + `\ud800\u00e9"}}`,
	work + `"metadata":{"name":"a","generation":1.5}}`, work + `"metadata":{"generation":"1"}}`,
	work + `"status":{"conditions":[{"lastTransitionTime":"2026-01-01t00:00:00z"}]}}`,
	work + `"numbers":[0,-0,1.0,1e3,9223372036854775807,9223372036854775808,-1.5]}`, work + `"number":1e999}`,
}

func TestWhatIsUnusualIsDecodedAsByClientGo(t *testing.T) {
	_, typed, untyped := pairs(t)
	for _, data := range unusual {
		for _, into := range []runtime.Object{nil, &workv1.ManifestWork{}, &metav1.Status{}} {
			_ = typed.agree(t, []byte(data), into)
		}
		for _, into := range []runtime.Object{nil, &unstructured.Unstructured{}, &unstructured.UnstructuredList{}, &metav1.Status{}} {
			_ = untyped.agree(t, []byte(data), into)
		}
	}
}

func FuzzObject(f *testing.F) {
	for _, data := range unusual {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var want map[string]any
		valid := kubejson.Unmarshal(data, &want) == nil && want != nil
		if got, err := Object(data); (err == nil) != valid || valid && !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	})
}

// follow reads a watch as client-go does, to its end.
func follow(t testing.TB, codecs runtime.NegotiatedSerializer, body io.Reader) (seen []any, end error) {
	objects, events, framer, err := negotiator(codecs).StreamDecoder(runtime.ContentTypeJSON, nil)
	if err != nil {
		t.Fatal(err)
	}
	decoder := restwatch.NewDecoder(streaming.NewDecoder(framer.NewFrameReader(io.NopCloser(body)), events), objects)
	for {
		what, obj, err := decoder.Decode()
		if err != nil {
			return seen, err
		}
		seen = append(seen, what, obj)
	}
}

func TestAWatchGivesTheSameEventsAndEndsAlike(t *testing.T) {
	_, typed, untyped := pairs(t)
	stream := `{"type":"ADDED","object":` + work + `"metadata":{"name":"` + strings.Repeat("long", 5000) + `"}}}` + "\n" +
		`{"object":` + work + `"metadata":{"resourceVersion":"7"}}, "type":"BOOKMARK"}` +
		`{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","code":410}}` + "\n"
	for _, p := range []pair{typed, untyped} {
		for _, tail := range []string{"", `{"type":"ADD`} {
			for _, cause := range []error{io.EOF, io.ErrUnexpectedEOF, errors.New("connection reset")} {
				body := func() io.Reader { return io.MultiReader(strings.NewReader(stream+tail), iotest.ErrReader(cause)) }
				want, wantEnd := follow(t, p.stock, body())
				got, end := follow(t, p.ours, iotest.OneByteReader(body()))
				if len(got) != 6 || !reflect.DeepEqual(got, want) || end != wantEnd { //nolint:errorlint // client-go compares them so.
					t.Errorf("with %q and %v: got %d values and %#v, want %d and %#v", tail, cause, len(got), end, len(want), wantEnd)
				}
			}
		}
	}
}

func BenchmarkWatch(b *testing.B) {
	_, typed, untyped := pairs(b)
	condition := `{"lastTransitionTime":"2026-01-01T00:00:00Z","message":"Apply manifest complete","reason":"AppliedManifestComplete","status":"True","type":"Applied"}`
	list := func(item string) string { return "[" + strings.Repeat(item+",", 19) + item + "]" }
	manifest := `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"data":{"list":` + list(`{"description":"Some text about a field.","type":"string"}`) + `}}`
	event := `{"type":"MODIFIED","object":` + work + `"spec":{"workload":{"manifests":` + list(manifest) + `}},"status":{"conditions":` + list(condition) + "}}}\n"
	stream := []byte(strings.Repeat(event, 20))
	for name, codecs := range map[string]runtime.NegotiatedSerializer{
		"typed": typed.ours, "typed by client-go": typed.stock, "unstructured": untyped.ours, "unstructured by client-go": untyped.stock,
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(stream)))
			for b.Loop() {
				_, _ = follow(b, codecs, bytes.NewReader(stream))
			}
		})
	}
}
