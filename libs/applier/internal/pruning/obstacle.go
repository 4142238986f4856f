package pruning

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/libs/applier/manifest"
)

// obstacle returns the test of whether a leftover causes a refusal, or nil if it
// cannot. The API server says so only in words.
func (v Version) obstacle(id manifest.ID) func(*unstructured.Unstructured) bool {
	if len(v.Refusals) == 0 {
		return nil
	}
	said := func(format string, args ...any) bool {
		return slices.ContainsFunc(v.Refusals, func(r Refusal) bool { return strings.Contains(r.Message, fmt.Sprintf(format, args...)) })
	}
	inTheWay := false
	switch id.Resource {
	case "validatingwebhookconfigurations", "mutatingwebhookconfigurations":
		if !said("webhook") {
			return nil
		}
		return func(live *unstructured.Unstructured) bool {
			return slices.ContainsFunc(elements(live, "webhooks"), func(hook map[string]any) bool { return said("webhook %q", hook["name"]) })
		}
	case "validatingadmissionpolicies":
		inTheWay = said("ValidatingAdmissionPolicy '%s'", id.Name)
	case "validatingadmissionpolicybindings":
		inTheWay = said("with binding '%s'", id.Name)
	case "apiservices":
		version, group, _ := strings.Cut(id.Name, ".")
		inTheWay = said("discovering API %s/%s:", group, version)
	case "resourcequotas":
		inTheWay = said("exceeded quota: %s,", id.Name) || said("failed quota: %s:", id.Name)
	case "limitranges":
		inTheWay = slices.ContainsFunc(v.Refusals, func(r Refusal) bool {
			return r.Object.Namespace == id.Namespace && strings.Contains(r.Message, " usage per ")
		})
	case "priorityclasses":
		inTheWay = said("PriorityClass %s is already marked as default", id.Name)
	// These two carry traffic, so they go only when nothing else is wrong.
	case "ingresses":
		inTheWay = v.onlyAddressesClash() && said("already defined in ingress %s/%s", id.Namespace, id.Name)
	case "services":
		if !v.onlyAddressesClash() {
			return nil
		}
		return func(live *unstructured.Unstructured) bool {
			address, _, _ := unstructured.NestedString(live.Object, "spec", "clusterIP")
			return address != "" && said("allocate IP %s:", address) || slices.ContainsFunc(elements(live, "spec", "ports"), func(port map[string]any) bool {
				return said("Invalid value: %v: provided port is already allocated", port["nodePort"])
			})
		}
	}
	if !inTheWay {
		return nil
	}
	return func(*unstructured.Unstructured) bool { return true }
}

func (v Version) onlyAddressesClash() bool {
	return !slices.ContainsFunc(v.Refusals, func(r Refusal) bool {
		return !strings.Contains(r.Message, "already allocated") && !strings.Contains(r.Message, "already defined in ingress")
	})
}

func elements(object *unstructured.Unstructured, path ...string) []map[string]any {
	list, _, _ := unstructured.NestedSlice(object.Object, path...)
	var found []map[string]any
	for _, element := range list {
		if members, ok := element.(map[string]any); ok {
			found = append(found, members)
		}
	}
	return found
}
