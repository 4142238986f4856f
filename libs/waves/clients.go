package waves

import (
	"errors"

	"k8s.io/client-go/gentype"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/kubeclient"
)

// Clients reach the kinds of a rollout.
type Clients struct {
	Rollouts  *gentype.ClientWithList[*v1alpha1.AddOnRollout, *v1alpha1.AddOnRolloutList]
	Revisions *gentype.ClientWithList[*v1alpha1.AddOnRevision, *v1alpha1.AddOnRevisionList]
	Ledgers   *gentype.ClientWithList[*v1alpha1.AddOnLedger, *v1alpha1.AddOnLedgerList]
	Approvals *gentype.ClientWithList[*v1alpha1.AddOnApproval, *v1alpha1.AddOnApprovalList]
}

// NewClients builds the clients on a hub's connection.
func NewClients(hub *kubeclient.Cluster) (c Clients, err error) {
	var errs [4]error
	c.Rollouts, errs[0] = kubeclient.Typed(hub, v1alpha1.AddOnRollouts, v1alpha1.AddToScheme, &v1alpha1.AddOnRollout{}, &v1alpha1.AddOnRolloutList{})
	c.Revisions, errs[1] = kubeclient.Typed(hub, v1alpha1.AddOnRevisions, v1alpha1.AddToScheme, &v1alpha1.AddOnRevision{}, &v1alpha1.AddOnRevisionList{})
	c.Ledgers, errs[2] = kubeclient.Typed(hub, v1alpha1.AddOnLedgers, v1alpha1.AddToScheme, &v1alpha1.AddOnLedger{}, &v1alpha1.AddOnLedgerList{})
	c.Approvals, errs[3] = kubeclient.Typed(hub, v1alpha1.AddOnApprovals, v1alpha1.AddToScheme, &v1alpha1.AddOnApproval{}, &v1alpha1.AddOnApprovalList{})
	return c, errors.Join(errs[:]...)
}

// AddOnOf is an index of revisions by their add-on. It leaves out one whose name belies
// its content, so that an add-on and a number find exactly one.
func AddOnOf(revision *v1alpha1.AddOnRevision) []string {
	if revision.Name != v1alpha1.RevisionName(revision.Spec.AddOn, revision.Spec.Number) {
		return nil
	}
	return []string{revision.Spec.AddOn}
}
