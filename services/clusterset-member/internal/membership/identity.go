package membership

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"pennant.dev/pennant/libs/api/multicluster"
	"pennant.dev/pennant/libs/api/multicluster/v1alpha2"
)

// Identity is who the local cluster is, and how it knows.
type Identity struct {
	ClusterID string
	// FromClaims is set if ClusterClaims gave the ID, and not the spec.
	FromClaims bool
	// KeyedClaims is set if those claims have v1alpha1's top-level key.
	KeyedClaims bool
}

// Claims are the ClusterClaims of a namespace, or the reason why they cannot be read.
type Claims struct {
	Items []*v1alpha2.ClusterClaim
	Err   error
}

func identify(set *v1alpha2.ClusterSet, claims Claims) (Identity, error) {
	identity := Identity{ClusterID: set.Spec.ClusterID}
	if identity.ClusterID == "" {
		var err error
		if identity, err = identifyByClaims(set, claims); err != nil {
			return Identity{}, fmt.Errorf("spec.clusterID is empty and %w", err)
		}
	}
	if len(validation.IsDNS1123Subdomain(multicluster.AnnounceName(identity.ClusterID))) > 0 {
		return Identity{}, fmt.Errorf("cluster ID %.80q cannot end an object's name; use up to %d lower-case letters, digits, '-' and '.'",
			identity.ClusterID, validation.DNS1123SubdomainMaxLength-len(multicluster.AnnounceName("")))
	}
	return identity, nil
}

func identifyByClaims(set *v1alpha2.ClusterSet, claims Claims) (Identity, error) {
	if claims.Err != nil {
		return Identity{}, fmt.Errorf("ClusterClaims cannot be read: %w", claims.Err)
	}
	id, err := claims.find(multicluster.ClusterIDClaim)
	if err != nil {
		return Identity{}, err
	}
	setID, err := claims.find(multicluster.ClusterSetClaim, multicluster.LegacyClusterSetClaim)
	if err != nil {
		return Identity{}, err
	}
	if setID.Value != set.Name {
		return Identity{}, fmt.Errorf("ClusterClaim %q names the ClusterSet %.80q, not %q", setID.Name, setID.Value, set.Name)
	}
	isLocal := func(member v1alpha2.Cluster) bool { return member.ClusterID == id.Value }
	if len(set.Spec.Members) > 0 && !slices.ContainsFunc(set.Spec.Members, isLocal) {
		return Identity{}, fmt.Errorf("the claimed cluster ID %.80q is not in spec.members", id.Value)
	}
	return Identity{ClusterID: id.Value, FromClaims: true, KeyedClaims: id.Key != ""}, nil
}

// find returns the claim for a key that has the given spellings.
func (c Claims) find(spellings ...string) (*v1alpha2.ClusterClaim, error) {
	var found []*v1alpha2.ClusterClaim
	for _, claim := range c.Items {
		if slices.Contains(spellings, cmp.Or(claim.Key, claim.Name)) {
			found = append(found, claim)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no ClusterClaim for %s", spellings[0])
	}
	slices.SortFunc(found, func(a, b *v1alpha2.ClusterClaim) int { return cmp.Compare(a.Name, b.Name) })
	for _, claim := range found {
		switch {
		case claim.Value == "":
			return nil, fmt.Errorf("ClusterClaim %q has no value", claim.Name)
		case claim.Value != found[0].Value:
			return nil, fmt.Errorf("ClusterClaims %q and %q disagree about %s", found[0].Name, claim.Name, spellings[0])
		}
	}
	return found[0], nil
}
