package satoken

import (
	"encoding/base64"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestParse(t *testing.T) {
	jwt := func(payload string) string {
		return "header." + base64.RawURLEncoding.EncodeToString([]byte(payload)) + ".signature"
	}
	for token, want := range map[string]Claims{
		jwt(`{"exp":1800000000,"kubernetes.io":{"namespace":"c1","serviceaccount":{"name":"a","uid":"u"}}}`): {"c1", "u", time.Unix(1800000000, 0)},
		jwt(`{"iss":"kubernetes/serviceaccount"}`):                                                           {},
		jwt(`{"exp":"soon"}`): {},
		"a.!.c":               {},
		"static":              {},
	} {
		got, ok := Parse(token)
		if diff := cmp.Diff(want, got); diff != "" || ok != (want != Claims{}) {
			t.Errorf("Parse(%q) gave %t and (-want +got):\n%s", token, ok, diff)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, payload := range []string{`{"exp":2,"iat":1}`, `{"exp":"x"}`, `{"iat":1}`, `[]`} {
		f.Add("a." + base64.RawURLEncoding.EncodeToString([]byte(payload)) + ".b")
	}
	f.Fuzz(func(t *testing.T, token string) {
		if claims, ok := Parse(token); !ok && (claims != Claims{} || !Issued(token).IsZero()) || ok && claims.Expires.Unix() == 0 {
			t.Errorf("%q gives %+v and %v", token, claims, ok)
		}
	})
}
