package objectwatch

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestOnlySelectedFieldsAreKept(t *testing.T) {
	const whole = `{"data":{"a":"1","b":"2"},"kind":"Secret","list":[{"x":1}],"metadata":{"name":"s"},"none":null}`
	var secret unstructured.Unstructured
	if err := secret.UnmarshalJSON([]byte(whole)); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		fields       Fields
		want         string
		metadataOnly bool
	}{
		{nil, "", true},
		{Fields{{"metadata", "name"}}, `{"metadata":{"name":"s"}}`, true},
		{Fields{{"metadata", "labels", "x"}, {"kind"}}, `{"kind":"Secret","metadata":{}}`, false},
		{Fields{{"data", "a"}}, `{"data":{"a":"1"}}`, false},
		{Fields{{"data", "a"}, {"data"}}, `{"data":{"a":"1","b":"2"}}`, false},
		{Fields{{"list", "x"}, {"none", "x"}, {"missing", "x"}}, `{"list":[{"x":1}],"none":null}`, false},
		{Fields{{"metadata"}, {}}, whole, false},
	} {
		if got := string(stateOf(&secret, tc.fields).kept); got != tc.want || tc.fields.metadataOnly() != tc.metadataOnly {
			t.Errorf("%v: kept %s with metadataOnly=%v, want %s and %v", tc.fields, got, tc.fields.metadataOnly(), tc.want, tc.metadataOnly)
		}
	}
}
