package why

import (
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/screen"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/verdict"
)

// identity says what is wrong with a cluster's place on the hub. detail is "" if nothing is.
func (e Evidence) identity(cluster *hub.Cluster) (detail string, _ []Advice) {
	name := cluster.Name
	accept := "kubectl pennant accept " + name
	rejoin := Advice{"To let it join again with a new identity, give it this token:", "kubectl pennant token create --accept --cluster " + name}
	switch api.Standing(cluster) {
	case api.AwaitingAcceptance:
		return "has joined, and waits to be accepted", []Advice{{"If you expect this cluster, accept it:", accept}}
	case api.CutOff:
		return "is cut off, because hubAcceptsClient is false: nothing is written for it, and its workloads stay", []Advice{{"To bring it back:", accept}}
	case api.Revoked:
		return "has had its identity revoked: nothing is written for it, and its workloads stay", []Advice{rejoin}
	}

	register := Advice{"On the hub, see that cluster-register runs:", podsOf("cluster-register")}
	troubles := verdict.OfIdentity(cluster)
	switch expires, known := hub.CredentialExpiry(cluster); {
	case len(troubles) > 0 && troubles[0].Reason == verdict.SecondHolder:
		return "has a second holder of its identity: " + api.SecondHolder(cluster), []Advice{
			{"Unless the cluster was moved or restored from a backup, lock both out, and let the real one join again:", "kubectl pennant revoke " + name},
			{"If it was, clear this report:", "kubectl annotate managedcluster " + name + " " + api.SecondHolderAnnotation + "-"},
		}
	case known && !expires.After(e.Now):
		detail = "has a hub credential that expired " + screen.Age(expires, e.Now) + " ago"
		if !api.RenewsItself(cluster) {
			return detail, []Advice{{"Renew it:", "kubectl pennant join " + name + " --managed-context CONTEXT"}}
		}
		return detail, []Advice{
			{"It comes back by itself once it is up, and cluster-identity runs there:", podsOf("cluster-identity")}, register,
			{"If the hub runs with --recovery=false, give it a new identity:", "kubectl pennant join " + name + " --rotate --managed-context CONTEXT"},
		}
	case len(troubles) > 0:
		return "cannot renew its hub credential: " + troubles[0].Message, []Advice{register}
	}
	return "", nil
}
