package identity_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/credential"
)

const stateKey = "identity.json"

func (s *site) waitRenewing() {
	s.t.Helper()
	harness.Eventually(s.t, func() error {
		return harness.Contains(string(s.data(credential.AgentsSecret)[credential.KubeconfigKey]), "tokenFile")
	})
	s.waitWorking(s.token)
}

func TestJoinedClusterMovesToRenewingWithNoVisit(t *testing.T) {
	t.Parallel()
	s := newSite(t, cappedHub(t), harness.Name(t))
	s.join(0, "")
	old := s.data(credential.AgentsSecret)
	service := s.startIdentity()
	s.waitRenewing()
	before, _ := credential.ReadSecret(old)
	if after, _ := credential.ReadSecret(s.data(credential.AgentsSecret)); !cmp.Equal(before, after) {
		t.Errorf("the hub's address changed from %v to %v", before, after)
	}
	// Half of the hour that the hub grants, and not of the day that cluster-register asks for.
	due := service.Metric(t, "pennant_credential_renewal_due_timestamp_seconds")
	if off := math.Abs(due - float64(time.Now().Add(30*time.Minute).Unix())); off > 2*harness.Timeout.Seconds() {
		t.Errorf("renewal is due at %s", time.Unix(int64(due), 0))
	}
	s.Hub.WaitCondition(t, ref.Cluster(s.Name), api.CredentialRenewed, "True", "")
	s.join(0, "", "unchanged Secret", "keeps its credential", "renews it by itself")

	// What puts the old Secret back, as a GitOps controller would, does not end the renewing.
	s.put(credential.AgentsSecret, old)
	s.waitRenewing()

	renewed := s.token()
	s.join(0, "--rotate")
	s.waitRenewing()
	s.waitDead(renewed)
	if cluster := s.cluster(); api.Standing(cluster) != api.Admitted || api.SecondHolder(cluster) != "" {
		t.Errorf("after a rotation, the cluster has the annotations %v", cluster.Annotations)
	}
}

func TestANamePassesToAnotherClusterOnlyByRotation(t *testing.T) {
	t.Parallel()
	s := newSite(t, cappedHub(t), harness.Name(t))
	s.join(0, "")
	service := s.startIdentity()
	s.waitRenewing()
	service.Stop(t)
	s.admin(0, "join "+s.Name+" --rotate --secret-file=-")
	harness.Eventually(t, func() error {
		if id := s.cluster().Annotations[api.ClusterIDAnnotation]; id != "" {
			return fmt.Errorf("the hub would take only the cluster %s", id)
		}
		return nil
	})

	s.join(0, "--rotate")
	service.Start(t)
	s.waitRenewing()
	s.Hub.Delete(t, ref.Cluster(s.Name))
	s.Hub.WaitGone(t, ref.Cluster(s.Name))
	other := newSite(t, s.Hub, s.Name)
	other.join(2, "", "another cluster has joined as")
	other.join(0, "--rotate")
}

func TestWithoutClusterRegisterAJoinedClusterStaysAsItIs(t *testing.T) {
	t.Parallel()
	s := newSite(t, harness.Hub(t), harness.Name(t))
	s.join(0, "")
	before := s.data(credential.AgentsSecret)
	service := s.startIdentity("--max-age=1s")
	service.WaitLog(t, "which cluster-register makes on the hub")
	harness.Consistently(t, window, func() error {
		if !cmp.Equal(before, s.data(credential.AgentsSecret)) {
			return errors.New("the agents' Secret has changed")
		}
		return nil
	})
	service.WaitReady(t)
	s.admin(3, "token create --timeout 1s", "cluster-register, which must run on the hub")
}

// expire spoils the signatures of the tokens that expire. The hub refuses both kinds
// alike, and the shortest real wait would be ten minutes.
func (s *site) expire() {
	s.t.Helper()
	agents, keys := s.data(credential.AgentsSecret), s.data(credential.IdentitySecret)
	agents[credential.TokenKey] = append(agents[credential.TokenKey], "AAAA"...)
	keys[stateKey] = regexp.MustCompile(`("courier":"[^"]+)`).ReplaceAll(keys[stateKey], []byte("${1}AAAA"))
	keys[stateKey] = regexp.MustCompile(`"asked":"[^"]+"`).ReplaceAll(keys[stateKey], []byte(`"asked":"2020-01-01T00:00:00Z"`))
	s.put(credential.AgentsSecret, agents)
	s.put(credential.IdentitySecret, keys)
}

func (s *site) recoveryToken() string {
	s.t.Helper()
	var state struct{ Recovery string }
	harness.Eventually(s.t, func() error {
		if err := json.Unmarshal(s.data(credential.IdentitySecret)[stateKey], &state); err != nil || state.Recovery != "" {
			return err
		}
		return errors.New("the cluster has no recovery token")
	})
	return state.Recovery
}

func TestClusterComesBackAfterItsTokensExpiredUnlessRevoked(t *testing.T) {
	t.Parallel()
	s, service := joined(t)
	recovery := s.recoveryToken()
	harness.Check(t, s.may(false, recovery, "list "+works+" "+s.Name, "create serviceaccounts/token "+s.Name, "get secrets "+s.Name))
	service.Stop(t)
	s.expire()
	s.waitDead(s.token())
	service.Start(t)
	s.waitWorking(s.token)

	last := s.token()
	service.Stop(t)
	s.admin(0, "revoke "+s.Name+" --yes", "is revoked")
	s.waitDead(last)
	s.waitDead(recovery)
	service.Start(t)
	service.WaitLog(t, "Unauthorized")
	s.admin(1, "why "+s.Name, "identity revoked", "token create --accept --cluster "+s.Name)
	s.admin(2, "accept "+s.Name, "is revoked")
	s.join(2, "", "is revoked")

	s.giveToken(s.admin(0, "token create --accept"))
	service.WaitLog(t, "is taken")
	s.giveToken(s.admin(0, "token create --accept --cluster "+s.Name))
	s.waitWorking(s.token)
	s.Hub.WaitCondition(t, ref.Cluster(s.Name), accepted, "True", "")
	s.waitDead(last)
}

func (s *site) waitSecondHolder(sign string) {
	s.t.Helper()
	harness.WaitFor(s.t, s.Hub, ref.Cluster(s.Name), func(cluster *clusterv1.ManagedCluster) error {
		return harness.Contains(api.SecondHolder(cluster), sign)
	})
}

func TestCopiedTokenRenewsNothingAndIsReported(t *testing.T) {
	t.Parallel()
	s, _ := joined(t, "--max-age=3s")
	clone := newSite(t, s.Hub, s.Name)
	clone.put(credential.AgentsSecret, s.data(credential.AgentsSecret))
	copied := clone.token()
	service := clone.startIdentity()
	s.waitSecondHolder("one of its tokens, but not its key")
	service.Stop(t)
	if clone.token() != copied {
		t.Error("the copy was renewed")
	}
	s.awaitRenewals(1)
	s.admin(1, "why "+s.Name, "has a second holder", "kubectl pennant revoke "+s.Name)
	if out := s.admin(1, "status -o json"); !strings.Contains(out, `"SecondHolder"`) {
		t.Errorf("status does not say so: %s", out)
	}
}

func TestCopiedKeyIsReportedAndReplicasAreNot(t *testing.T) {
	t.Parallel()
	s, service := joined(t, "--max-age=1s")
	replica := service.Replica(t)
	s.awaitRenewals(2)
	service.Stop(t)
	s.awaitRenewals(2)
	replica.Restart(t)
	s.awaitRenewals(1)
	if sign := api.SecondHolder(s.cluster()); sign != "" {
		t.Fatalf("replicas passed for a second holder: %s", sign)
	}

	clone := newSite(t, s.Hub, s.Name)
	clone.put(credential.IdentitySecret, s.data(credential.IdentitySecret))
	clone.startIdentity("--max-age=1s")
	s.waitSecondHolder("copied or restored from a backup")
}
