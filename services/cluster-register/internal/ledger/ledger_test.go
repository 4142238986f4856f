package ledger

import (
	"math/rand/v2"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/credential"
)

func ask(key credential.SigningKey, id string, serial int64) *identity.CredentialRequest {
	return &identity.CredentialRequest{
		ObjectMeta: metav1.ObjectMeta{Namespace: "c", Name: "u"},
		Spec: key.Sign("u", identity.Request{
			Cluster: "c", ClusterID: id, Serial: serial, IdentityKey: key.Public(), SealingKey: credential.NewSealingKey().Public(),
		}),
	}
}

func TestJudge(t *testing.T) {
	key, other := credential.NewSigningKey(), credential.NewSigningKey()
	last, account := ask(key, "id", 5), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{UID: "u"}}
	Enter(account, *last.Spec)
	known := Terms{Entry: Of(account)}
	forged, misplaced := ask(other, "id", 6), ask(key, "id", 6)
	forged.Spec.IdentityKey, misplaced.Namespace = key.Public(), "d"
	restored, damaged := account.DeepCopy(), account.DeepCopy()
	restored.UID, damaged.Annotations[api.IdentityRecordAnnotation] = "v", "{"

	for name, c := range map[string]struct {
		terms         Terms
		request       *identity.CredentialRequest
		refusal, sign string
	}{
		"the next":                {known, ask(key, "id", 6), "", ""},
		"the same again":          {known, last, "", ""},
		"a hub that was restored": {known, ask(key, "id", 60), "", ""},
		"a serial used twice":     {known, ask(key, "id", 5), "", "copied or restored"},
		"another cluster":         {known, ask(key, "copy", 6), "", "two clusters"},
		"another key":             {known, ask(other, "id", 6), "not signed with the cluster's key", "not its key"},
		"a forged signature":      {known, forged, "not signed with the cluster's key", "not its key"},
		"another name":            {known, misplaced, "not of c", ""},
		"adoption":                {Terms{ClusterID: "id", Adopt: true}, ask(key, "id", 1), "", ""},
		"adoption by a copy":      {Terms{ClusterID: "id", Adopt: true}, ask(key, "copy", 1), "another cluster", ""},
		"adoption of a forgery":   {Terms{Adopt: true}, forged, "signature", ""},
		"adoption is off":         {Terms{}, ask(key, "id", 1), "--adopt=false", ""},
		"an account with new UID": {Terms{Entry: Of(restored), Adopt: true}, ask(other, "id", 1), "", ""},
		"a damaged entry":         {Terms{Entry: Of(damaged), Adopt: true}, ask(other, "id", 1), "not signed", "not its key"},
	} {
		says := func(got, want string) bool { return strings.Contains(got, want) && (got == "") == (want == "") }
		if v := c.terms.Judge(c.request); !says(v.Refusal, c.refusal) || !says(v.SecondHolder, c.sign) {
			t.Errorf("%s: got %+v", name, v)
		}
	}
}

// Whichever serials a thief picks, the cluster's next renewal is the latest that shows it.
func TestACopiedKeyCannotRenewUnseen(t *testing.T) {
	key := credential.NewSigningKey()
	for seed := range uint64(200) {
		random, account, serial := rand.New(rand.NewPCG(seed, 0)), &corev1.ServiceAccount{}, int64(0)
		renew := func(serial int64) (seen bool) {
			request := ask(key, "id", serial)
			seen = Terms{Entry: Of(account), Adopt: true}.Judge(request).SecondHolder != ""
			Enter(account, *request.Spec)
			return seen
		}
		for range 1 + random.IntN(3) {
			if serial++; renew(serial) {
				t.Fatalf("seed %d: a cluster on its own was reported", seed)
			}
		}
		seen := false
		for range 1 + random.IntN(3) {
			seen = renew(1+random.Int64N(8)) || seen
		}
		if !renew(serial+1) && !seen {
			t.Fatalf("seed %d: the thief was not seen", seed)
		}
	}
}
