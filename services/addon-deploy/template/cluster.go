package template

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/lru"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// The variables that stand for a cluster's labels and claims start with these.
const (
	labelPrefix = "cluster.labels."
	claimPrefix = "cluster.claims."
)

// ofCluster looks up a variable that stands for a label or a claim. It returns
// false for any other, and an error if the cluster lacks it.
func ofCluster(cluster *clusterv1.ManagedCluster, variable string) (value string, ok bool, err error) {
	if key, ok := strings.CutPrefix(variable, labelPrefix); ok {
		if value, set := cluster.Labels[key]; set {
			return value, true, nil
		}
		return "", true, fmt.Errorf("{{%s}} needs the label %s, which cluster %s lacks", variable, key, cluster.Name)
	}
	name, ok := strings.CutPrefix(variable, claimPrefix)
	if !ok {
		return "", false, nil
	}
	for _, claim := range cluster.Status.ClusterClaims {
		if claim.Name == name {
			return claim.Value, true, nil
		}
	}
	if cluster.Status.Version.Kubernetes == "" {
		return "", true, fmt.Errorf("%w: cluster %s has yet to report its claims", source.ErrPending, cluster.Name)
	}
	return "", true, fmt.Errorf("{{%s}} needs the claim %s, which cluster %s does not report", variable, name, cluster.Name)
}

// Version implements [source.Versioned]. Beyond its configs, a template depends
// on just those labels and claims that it names.
func (Source) Version(in source.Input) (version string, vouched bool) {
	template, ok := in.Configs.First(config.Templates.GroupResource())
	if !ok {
		return "", true
	}
	var values strings.Builder
	for _, variable := range clusterVariables(template) {
		value, _, err := ofCluster(in.Cluster, variable)
		fmt.Fprintf(&values, "%q %v\n", value, err)
	}
	return values.String(), true
}

// named holds the result of clusterVariables by the template's hash.
var named = lru.New(1024)

func clusterVariables(template config.Config) (variables []string) {
	if known, ok := named.Get(template.Hash); ok {
		return known.([]string)
	}
	encoded, _ := json.Marshal(template.Object.Object["spec"]) // It was decoded from JSON.
	for _, match := range placeholder.FindAllSubmatch(encoded, -1) {
		if name := string(match[1]); strings.HasPrefix(name, labelPrefix) || strings.HasPrefix(name, claimPrefix) {
			variables = append(variables, name)
		}
	}
	slices.Sort(variables)
	variables = slices.Compact(variables)
	named.Add(template.Hash, variables)
	return variables
}
