package source

import (
	workv1 "open-cluster-management.io/api/work/v1"
)

// ProberType says who decides whether an add-on is available, and from what.
type ProberType string

const (
	// ProbeLease leaves the verdict to addon-lease, which watches the agent's
	// Lease. An empty type means the same.
	ProbeLease ProberType = "Lease"
	// ProbeNone leaves the verdict to the add-on itself.
	ProbeNone ProberType = "None"
	// ProbeWork needs every work to be available and every [Probe] to pass.
	ProbeWork ProberType = "Work"
	// ProbeDeployments needs a ready replica of every Deployment that wants one.
	ProbeDeployments ProberType = "DeploymentAvailability"
	// ProbeWorkloads needs every object to serve, as package readiness defines that.
	ProbeWorkloads ProberType = "WorkloadAvailability"
)

// Prober says how an add-on's Available condition is decided.
type Prober struct {
	Type ProberType
	// Probes are used by [ProbeWork] only.
	Probes []Probe
}

// Probe judges objects by the feedback that the managed cluster sends of them.
type Probe struct {
	// Objects selects among the rendered objects. In its name and namespace, *
	// matches any text. A probe that selects none is ignored.
	Objects workv1.ResourceIdentifier

	// Rules ask for the feedback.
	Rules []workv1.FeedbackRule

	// Check says why an object is not healthy, or returns nil. It is called once
	// the object has feedback. If Check is nil, any feedback will do.
	Check func(object workv1.ResourceIdentifier, feedback Feedback) error
}

// Feedback is what a managed cluster reports of one object. The cluster is not
// trusted: a value may be missing, or of another type than was asked for.
type Feedback []workv1.FeedbackValue

// Integer returns the named value, if it is there and an integer.
func (f Feedback) Integer(name string) (int64, bool) { return deref(f.find(name).Integer) }

// Text returns the named value, if it is there and a string.
func (f Feedback) Text(name string) (string, bool) { return deref(f.find(name).String) }

// Boolean returns the named value, if it is there and a boolean.
func (f Feedback) Boolean(name string) (value, ok bool) { return deref(f.find(name).Boolean) }

func (f Feedback) find(name string) workv1.FieldValue {
	for _, value := range f {
		if value.Name == name {
			return value.Value
		}
	}
	return workv1.FieldValue{}
}

func deref[T any](pointer *T) (value T, ok bool) {
	if pointer == nil {
		return value, false
	}
	return *pointer, true
}
