package membership

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"
)

func TestChooseAddress(t *testing.T) {
	admin := Address{"https://admin", "sni", []byte("admin CA")}
	inside := Address{Server: "https://inside", CA: []byte("inside CA")}
	for name, c := range map[string]struct {
		asked, used       Address
		sameHub, insecure bool
		want              Address
		refusal           string
	}{
		"first join":                  {want: admin},
		"another address":             {asked: Address{Server: "https://inside"}, want: Address{Server: "https://inside", CA: admin.CA}},
		"a renewal moves nobody":      {used: inside, sameHub: true, want: inside},
		"the same address again":      {asked: Address{Server: "https://inside"}, used: inside, sameHub: true, want: inside},
		"a renewal brings a new CA":   {used: Address{Server: admin.Server, CA: []byte("old")}, sameHub: true, want: admin},
		"another hub's Secret":        {used: inside, refusal: "--hub-server"},
		"moving to this hub":          {asked: Address{Server: admin.Server}, used: inside, want: admin},
		"an unverified hub":           {insecure: true, refusal: "--hub-ca-file"},
		"an unverified hub, and a CA": {asked: Address{CA: inside.CA}, insecure: true, want: Address{admin.Server, "sni", inside.CA}},
	} {
		config := &rest.Config{Host: admin.Server, TLSClientConfig: rest.TLSClientConfig{ServerName: "sni", CAData: admin.CA, Insecure: c.insecure}}
		got, err := chooseAddress(c.asked, c.used, c.sameHub, config)
		if diff := cmp.Diff(c.want, got); diff != "" || (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got the error %v and (-want +got):\n%s", name, err, diff)
		}
	}
}
