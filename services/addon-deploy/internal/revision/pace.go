package revision

// Pace is what a rollout lets one add-on have. The zero value is that of an add-on
// without a rollout, which has whatever its configs are now.
type Pace struct {
	Paced bool
	// Number is the revision to render, or 0 for the configs as they are now.
	Number int64
	// Granted is true if that may be delivered. Otherwise it is rendered only to see
	// whether the add-on has it already.
	Granted bool
	// Revision is nil if Number is 0, or if Missing says why it cannot be had.
	Revision *Revision
	Missing  error
}
