package membership

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/credential"
	"pennant.dev/pennant/libs/enroll"
	"pennant.dev/pennant/libs/satoken"
)

// survey is what there is before a join.
type survey struct {
	cluster *hub.Cluster
	address Address

	// The rest is known only with access to the managed cluster.
	id        string
	namespace *corev1.Namespace
	secret    *corev1.Secret
	held      enroll.Credential
	// ours is true if the hub's ServiceAccount for the cluster is the one behind held.
	ours    bool
	keyLost bool
}

func (s survey) renewsItself() bool { return s.cluster != nil && api.RenewsItself(s.cluster) }

func (j Join) survey(ctx context.Context) (s survey, err error) {
	if s.cluster, err = hub.Find(ctx, j.Hub.Clusters.Get, j.Cluster); err != nil {
		return s, err
	}
	// A scheduled join must not undo what an administrator did on purpose.
	if s.cluster != nil && !j.Rotate && hub.Standalone(s.cluster) {
		switch api.Standing(s.cluster) {
		case api.CutOff:
			return s, fmt.Errorf(`%s is cut off: bring it back with "kubectl pennant accept %[1]s", or pass --rotate to give it a new identity`, j.Cluster)
		case api.Revoked:
			return s, fmt.Errorf("the identity of %s is revoked: pass --rotate to give it a new one", j.Cluster)
		}
	}
	if j.Managed != nil {
		if err := j.surveyManaged(ctx, &s); err != nil {
			return s, err
		}
	}
	used, token := readSecret(s.secret)
	claims, parsed := satoken.Parse(token)
	if parsed && claims.Namespace != j.Cluster {
		return s, fmt.Errorf("the cluster has joined before as %q: use that name, or unjoin it and delete Secret %s/%s there",
			claims.Namespace, j.Namespace, SecretName)
	}
	account, err := hub.Find(ctx, j.Hub.Core.ServiceAccounts(j.Cluster).Get, enroll.ServiceAccount)
	if err != nil {
		return s, err
	}
	if parsed {
		s.held, s.ours = enroll.Credential{Token: token, Expires: claims.Expires}, account != nil && account.UID == claims.UID
	}
	// A cluster's key outlasts a ManagedCluster that is deleted by hand.
	if s.cluster == nil && account != nil && account.Annotations[api.IdentityRecordAnnotation] != "" && !s.ours && !j.Rotate {
		return s, j.nameTaken()
	}
	s.address, err = chooseAddress(j.Address, used, s.ours, j.Hub.Config)
	return s, err
}

func (j Join) surveyManaged(ctx context.Context, s *survey) error {
	system, err := j.Managed.Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err == nil {
		s.id = string(system.UID)
		s.namespace, err = hub.Find(ctx, j.Managed.Namespaces().Get, j.Namespace)
	}
	if err == nil {
		s.secret, err = hub.Find(ctx, j.Managed.Secrets(j.Namespace).Get, SecretName)
	}
	if err == nil && s.renewsItself() && !j.Rotate {
		var keys *corev1.Secret
		keys, err = hub.Find(ctx, j.Managed.Secrets(j.Namespace).Get, credential.IdentitySecret)
		s.keyLost = keys == nil
	}
	if err != nil {
		// Not wrapped: the caller's advice on errors is about the hub.
		return fmt.Errorf("reading the managed cluster: %s", err.Error())
	}
	if s.cluster != nil && !j.Rotate {
		if known := s.cluster.Annotations[api.ClusterIDAnnotation]; known != "" && known != s.id {
			return j.nameTaken()
		}
	}
	return nil
}

func (j Join) nameTaken() error {
	return fmt.Errorf("another cluster has joined as %q: choose another name or, if this one replaces it, pass --rotate to lock the old one out", j.Cluster)
}

func (s survey) warnings() []string {
	warnings := s.address.warnings()
	if s.keyLost {
		warnings = append(warnings, "The cluster has lost the key with which it renewed its credential. To let it make a new one, pass --rotate.")
	}
	if s.cluster != nil && hub.Stock(s.cluster) {
		warnings = append(warnings, "Stock OCM has registered this cluster. Stop its agents there before you start Pennant's in standalone mode.")
	}
	return warnings
}
