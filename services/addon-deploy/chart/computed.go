package chart

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/ext"
	"google.golang.org/protobuf/types/known/structpb"
	"k8s.io/utils/lru"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
)

// costLimit allows some thousands of steps, which take about a millisecond.
const costLimit = 20_000

var (
	environment = sync.OnceValues(func() (*cel.Env, error) {
		return cel.NewEnv(cel.Variable("cluster", cel.MapType(cel.StringType, cel.DynType)), cel.OptionalTypes(), ext.Strings())
	})
	// programs spares an expression from being compiled for each cluster.
	programs = lru.New(1024)
)

// compute returns values that hold just the one at a path.
func compute(value v1alpha1.ComputedValue, cluster *clusterv1.ManagedCluster) (values, error) {
	keys := splitPath(value.Path)
	if slices.Contains(keys, "") {
		return nil, errors.New("the path has an empty key")
	}
	if strings.HasSuffix(value.Path, "]") || strings.Contains(value.Path, "].") {
		return nil, errors.New("a path cannot lead into a list: compute the whole list")
	}
	program, err := compile(value.Expression)
	if err != nil {
		return nil, err
	}
	result, _, err := program.Eval(map[string]any{"cluster": factsOf(cluster)})
	reported := strings.Contains(value.Expression, "claims") || strings.Contains(value.Expression, "version")
	if err != nil && reported && cluster.Status.Version.Kubernetes == "" {
		return nil, waiting(fmt.Sprintf("cluster %s has yet to report its version and claims", cluster.Name))
	} else if err != nil {
		return nil, fmt.Errorf("on cluster %s, %s fails: %w", cluster.Name, value.Expression, err)
	}
	native, err := result.ConvertToNative(reflect.TypeFor[*structpb.Value]())
	if err != nil {
		return nil, fmt.Errorf("%s does not give a value that JSON can hold: %w", value.Expression, err)
	}
	computed := native.(*structpb.Value).AsInterface()
	for _, key := range slices.Backward(keys) {
		computed = values{key: computed}
	}
	return computed.(values), nil
}

func compile(expression string) (cel.Program, error) {
	if known, ok := programs.Get(expression); ok {
		return known.(cel.Program), nil
	}
	env, err := environment()
	if err != nil {
		return nil, err
	}
	tree, issues := env.Compile(expression)
	if issues.Err() != nil {
		return nil, fmt.Errorf("%s is not valid CEL: %s", expression, issues.Errors()[0].Message)
	}
	program, err := env.Program(tree, cel.CostLimit(costLimit))
	if err == nil {
		programs.Add(expression, program)
	}
	return program, err
}

func factsOf(cluster *clusterv1.ManagedCluster) map[string]any {
	claims := map[string]any{}
	for _, claim := range cluster.Status.ClusterClaims {
		claims[claim.Name] = ownWord("the claim "+claim.Name, claim.Value)
	}
	facts := map[string]any{"name": cluster.Name, "labels": cluster.Labels, "annotations": cluster.Annotations, "claims": claims}
	if version := cluster.Status.Version.Kubernetes; version != "" {
		facts["version"] = ownWord("the version", version)
	}
	return facts
}

// ownWord keeps what a cluster says of itself from becoming more than text. Many
// charts run a value as a template, or print it into YAML with no quotes.
func ownWord(what, text string) any {
	if strings.Contains(text, "{{") || strings.ContainsAny(text, "\r\n\u0085\u2028\u2029") {
		return types.NewErr("%s holds a line break or {{, which a chart could take for more than text", what)
	}
	return text
}

// splitPath splits at the dots that no backslash comes before.
func splitPath(path string) []string {
	keys := strings.Split(strings.ReplaceAll(path, `\.`, "\x00"), ".")
	for i, key := range keys {
		keys[i] = strings.ReplaceAll(key, "\x00", ".")
	}
	return keys
}
