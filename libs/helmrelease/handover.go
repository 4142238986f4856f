package helmrelease

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"pennant.dev/pennant/libs/render"
)

const handoverKey = "handover"

// Handover passes a running release between addon-deploy and chart-release, in a Secret
// on the hub that both can write. The side that gives the release up describes it, and
// chart-release says when its part is done.
type Handover struct {
	// ID is as in the ChartRelease.
	ID   string `json:"id"`
	Done bool   `json:"done,omitempty"`

	// Revision is the latest one's number, or 0 if there is none.
	Revision int  `json:"revision,omitempty"`
	Upgrade  bool `json:"upgrade,omitempty"`
	// Inputs is that revision's [Input.Digest], if it has been through all of its hooks.
	// While the inputs stay the same, the other side continues it, and runs none again.
	Inputs    string           `json:"inputs,omitempty"`
	Generated render.Generated `json:"generated,omitempty"`

	// Objects, from the hub, are those that its works hold.
	Objects []render.Query `json:"objects,omitempty"`
	// Standing, from the cluster, answers the chart's lookups of its own objects.
	Standing render.Generated `json:"standing,omitempty"`
}

// ReadHandover reads what [Handover.Write] put into a Secret.
func ReadHandover(secret *corev1.Secret) (h Handover, err error) {
	if json.Unmarshal(secret.Data[handoverKey], &h) != nil {
		return Handover{}, fmt.Errorf("the hand-over in Secret %s/%s is damaged: delete it to start again", secret.Namespace, secret.Name)
	}
	return h, nil
}

// Write replaces the data of a Secret.
func (h Handover) Write(secret *corev1.Secret) {
	encoded, _ := json.Marshal(h) // It holds only text, numbers and parsed JSON.
	secret.Data = map[string][]byte{handoverKey: encoded}
}
