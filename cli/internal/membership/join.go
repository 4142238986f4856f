// Package membership brings clusters into a standalone fleet and takes them out
// again. Each operation can be interrupted at any point, and run again.
package membership

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/enroll"
)

// Join is a request to join one cluster.
type Join struct {
	Hub     *hub.Hub
	Cluster string
	Labels  map[string]string

	// Managed receives the Secret. If it is nil, Deliver does.
	Managed coreclient.CoreV1Interface
	Deliver func(*corev1.Secret) error
	// Namespace is where the agents run.
	Namespace string

	// Address is what the user said of how the agents reach the hub.
	Address  Address
	Lifetime time.Duration
	// Rotate revokes every earlier credential.
	Rotate bool
	DryRun bool
}

// Joined is what [Join.Run] did, or in a dry run would do.
type Joined struct {
	Cluster    string          `json:"cluster"`
	DryRun     bool            `json:"dryRun"`
	Hub        []enroll.Change `json:"hub"`
	Managed    []enroll.Change `json:"managed"`
	Credential Credential      `json:"credential"`
	// Available is true if the cluster's agents report to the hub.
	Available bool     `json:"available"`
	Warnings  []string `json:"warnings"`
}

// Credential describes the cluster's hub token, and never holds it.
type Credential struct {
	// Issued is false if the one that the cluster has was kept.
	Issued  bool      `json:"issued"`
	Expires time.Time `json:"expires"`
	Server  string    `json:"server"`
	// Renewing is true if cluster-identity renews it.
	Renewing bool `json:"renewing,omitempty"`
}

// Run looks at both clusters before it writes to either.
func (j Join) Run(ctx context.Context) (Joined, error) {
	s, err := j.survey(ctx)
	if err != nil {
		return Joined{}, err
	}
	identity := enroll.Hub{Core: j.Hub.Core, Dynamic: j.Hub.Dynamic}
	joined := Joined{Cluster: j.Cluster, DryRun: j.DryRun, Managed: []enroll.Change{}, Warnings: s.warnings()}
	joined.Available = s.cluster != nil && hub.Available(s.cluster)
	if joined.Hub, err = identity.Apply(ctx, j.Cluster, j.DryRun); err != nil {
		return joined, err
	}
	if s.cluster != nil && !labels.SelectorFromSet(j.Labels).Matches(labels.Set(s.cluster.Labels)) {
		joined.Hub[len(joined.Hub)-1].Action = enroll.Configured
	}

	credential, keep := s.held, j.mayKeep(ctx, s)
	if !keep {
		if credential, err = j.issue(ctx, identity); err != nil {
			return joined, err
		}
		if granted := credential.Expires.Sub(j.Hub.Now()); granted < j.Lifetime-time.Minute && !s.renewsItself() {
			joined.Warnings = append(joined.Warnings, fmt.Sprintf(
				"The hub limits credentials to %s. Unless cluster-identity renews this one, run join from a scheduled job that comes round well within that.", granted.Round(time.Minute)))
		}
	}
	joined.Credential = Credential{Issued: !keep, Expires: credential.Expires.UTC().Truncate(time.Second), Server: s.address.Server}
	joined.Credential.Renewing = s.renewsItself() && !s.keyLost

	secret, err := newSecret(j.Namespace, s, credential.Token)
	switch {
	case err != nil:
	case j.Managed != nil:
		joined.Managed, err = j.install(ctx, s, secret)
	case !j.DryRun:
		err = j.Deliver(secret)
	}
	if err != nil || j.DryRun {
		return joined, err
	}
	return joined, j.record(ctx, s, joined.Credential.Expires)
}

// mayKeep reports whether the token in the cluster's Secret works, and either
// renews itself or has more than a third of the lifetime left.
func (j Join) mayKeep(ctx context.Context, s survey) bool {
	lasts := s.renewsItself() && !s.keyLost || s.held.Expires.Sub(j.Hub.Now()) > j.Lifetime/3
	return s.ours && !j.Rotate && lasts && accepts(ctx, j.Hub, j.Cluster, s.held.Token)
}

func (j Join) issue(ctx context.Context, identity enroll.Hub) (enroll.Credential, error) {
	if j.DryRun {
		return enroll.Credential{Expires: j.Hub.Now().Add(j.Lifetime)}, nil
	}
	if j.Rotate {
		// A token is bound to the UID of its ServiceAccount, and rights to the name.
		if err := j.Hub.Core.ServiceAccounts(j.Cluster).Delete(ctx, enroll.ServiceAccount, metav1.DeleteOptions{}); err != nil {
			return enroll.Credential{}, fmt.Errorf("revoking the earlier credentials: %w", err)
		}
		if err := identity.Join(ctx, j.Cluster); err != nil {
			return enroll.Credential{}, err
		}
	}
	return identity.Issue(ctx, j.Cluster, j.Lifetime)
}

// record comes last, so that the hub never believes in a credential that was not
// delivered. It merges: an apply would drop the labels that a later join leaves
// out, and with them the add-ons that they select.
func (j Join) record(ctx context.Context, s survey, expires time.Time) error {
	annotations := map[string]*string{api.CredentialExpiresAnnotation: new(expires.Format(time.RFC3339))}
	if j.Rotate {
		// The name may pass to a rebuilt cluster, whose ID is not known without access to it.
		annotations[api.SecondHolderAnnotation], annotations[api.ClusterIDAnnotation] = nil, nil
		if s.cluster != nil && api.Standing(s.cluster) == api.Revoked {
			annotations[api.IdentityAnnotation] = nil
		}
	}
	if s.id != "" {
		annotations[api.ClusterIDAnnotation] = &s.id
	}
	metadata := map[string]any{"annotations": annotations}
	if len(j.Labels) > 0 {
		metadata["labels"] = j.Labels
	}
	if _, err := hub.Merge(ctx, j.Hub.Clusters.Patch, j.Cluster, map[string]any{"metadata": metadata}); err != nil {
		return fmt.Errorf("recording the credential on ManagedCluster %s: %w", j.Cluster, err)
	}
	return nil
}

// AwaitAvailable waits until the cluster's agents report to the hub.
func AwaitAvailable(ctx context.Context, h *hub.Hub, name string) error {
	return await(ctx, func(ctx context.Context) (string, error) {
		cluster, err := h.Cluster(ctx, name)
		if err != nil || hub.Available(cluster) {
			return "", err
		}
		return "the first heartbeat of " + name + ", which needs addon-lease running there and addon-healthcheck on the hub", nil
	})
}
