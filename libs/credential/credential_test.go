package credential

import (
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
)

func TestASignatureCoversEveryField(t *testing.T) {
	key := NewSigningKey()
	request := identity.Request{Cluster: "a", ClusterID: "b", Serial: 1, IdentityKey: key.Public(), SealingKey: NewSealingKey().Public()}
	for name, edit := range map[string]func(*identity.CredentialRequest){
		"nothing":      func(*identity.CredentialRequest) {},
		"name":         func(o *identity.CredentialRequest) { o.Name = "other" },
		"cluster":      func(o *identity.CredentialRequest) { o.Spec.Cluster = "other" },
		"boundary":     func(o *identity.CredentialRequest) { o.Spec.Cluster, o.Spec.ClusterID = "ab", "" },
		"cluster ID":   func(o *identity.CredentialRequest) { o.Spec.ClusterID = "other" },
		"join token":   func(o *identity.CredentialRequest) { o.Spec.JoinToken = "other" },
		"serial":       func(o *identity.CredentialRequest) { o.Spec.Serial++ },
		"identity key": func(o *identity.CredentialRequest) { o.Spec.IdentityKey = NewSigningKey().Public() },
		"sealing key":  func(o *identity.CredentialRequest) { o.Spec.SealingKey = NewSealingKey().Public() },
		"signature":    func(o *identity.CredentialRequest) { o.Spec.Signature = "!" },
		"signer":       func(o *identity.CredentialRequest) { o.Spec = NewSigningKey().Sign(o.Name, request) },
		"no request":   func(o *identity.CredentialRequest) { o.Spec = nil },
	} {
		object := &identity.CredentialRequest{ObjectMeta: metav1.ObjectMeta{Name: "name"}, Spec: key.Sign("name", request)}
		edit(object)
		if got, want := Verify(object, key.Public()), name == "nothing"; got != want {
			t.Errorf("with a change of %s, Verify gave %t", name, got)
		}
	}
}

func TestOnlyItsKeyOpensACredential(t *testing.T) {
	key := NewSealingKey()
	sealed, err := Seal(key.Public(), "the token")
	if err != nil || strings.Contains(string(sealed), "the token") {
		t.Fatalf("sealing gave %q and %v", sealed, err)
	}
	if token, err := key.Open(identity.Credential{Sealed: sealed}); token != "the token" {
		t.Errorf("its key gave %q and %v", token, err)
	}
	if _, err := NewSealingKey().Open(identity.Credential{Sealed: sealed}); err == nil {
		t.Error("another key opened it")
	}
}

func TestAJoinTokenIsReadHoweverItWasSaved(t *testing.T) {
	key := NewSigningKey()
	want := JoinToken{Address{"https://hub", "sni", []byte("CA"), ""}, "name", "pennant", "bearer", key[:]}
	text := want.Encode()
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(text + "\r\n")) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, saved := range []string{text, text + "\n", "\uFEFF " + text + "\r\n", text[:60] + "\n  " + text[60:], string(wide)} {
		got, err := ParseJoinToken(saved)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q gave %v and (-want +got):\n%s", saved, err, diff)
		}
	}
	for _, damaged := range []string{"", "hunter2", text[:len(text)-9], text[1:], JoinToken{Address: Address{Server: "http://hub"}, Key: key[:]}.Encode()} {
		if _, err := ParseJoinToken(damaged); err == nil || damaged != "" && strings.Contains(err.Error(), damaged) {
			t.Errorf("%q gave the error %v", damaged, err)
		}
	}
}

func TestASecretIsReadInBothForms(t *testing.T) {
	address := Address{Server: "https://hub", CA: []byte("CA"), Proxy: "http://proxy"}
	inline, _ := address.Kubeconfig(clientcmdapi.AuthInfo{Token: "new"})
	renewable, _ := address.Renewable("new")
	// The second is what a join leaves when it writes over the first.
	for _, data := range []map[string][]byte{renewable, {KubeconfigKey: inline, TokenKey: []byte("old")}} {
		if got, token := ReadSecret(data); token != "new" || !cmp.Equal(got, address) {
			t.Errorf("%s\nreads as %v with the token %q", data[KubeconfigKey], got, token)
		}
	}
	if renewed, _ := address.Renewable("newer"); !cmp.Equal(renewed[KubeconfigKey], renewable[KubeconfigKey]) {
		t.Error("a renewal changes the kubeconfig, which restarts its readers")
	}
}
