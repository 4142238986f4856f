package chaos_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/ref"
)

// verb is a kind of change: what it does to the model, and to the real fleet.
type verb struct {
	name    string
	weight  func(addon) int
	edit    func(w *world, addon int)
	perform func(*cluster, context.Context, change) error
	// redeploys allows the add-on's workloads to be deleted and created again, once.
	redeploys bool
	// hooks is true if an add-on's pre-delete hook must run.
	hooks bool
}

func whenRunning(weight int) func(addon) int {
	return when(weight, func(a addon) bool { return a.installed && !a.undefined })
}

func when(weight int, allowed func(addon) bool) func(addon) int {
	return func(a addon) int {
		if allowed(a) {
			return weight
		}
		return 0
	}
}

func unchanged(*world, int) {}

var (
	remove = &verb{
		name: "remove ADDON", weight: whenRunning(4), hooks: true, perform: (*cluster).uninstall,
		edit: func(w *world, i int) { w.addons[i].installed = false },
	}
	restoreTemplate = &verb{
		name: "restore the template of ADDON", weight: when(1, func(a addon) bool { return a.undefined }), perform: (*cluster).define,
		edit: func(w *world, i int) { w.addons[i].undefined = false },
	}
	addonVerbs = []*verb{
		remove,
		restoreTemplate,
		{
			name: "install ADDON", weight: when(1, func(a addon) bool { return !a.installed }), perform: (*cluster).install,
			edit: func(w *world, i int) {
				w.addons[i] = addon{installed: true, extra: i == hooked, image: w.addons[i].image + 1}
			},
		},
		{name: "upgrade ADDON", weight: whenRunning(4), perform: (*cluster).define, edit: func(w *world, i int) { w.addons[i].image++ }},
		{name: "change a setting of ADDON", weight: whenRunning(2), perform: (*cluster).define, edit: func(w *world, i int) { w.addons[i].setting++ }},
		{
			name: "add or drop a workload of ADDON", weight: whenRunning(3), perform: (*cluster).define,
			edit: func(w *world, i int) { w.addons[i].extra = !w.addons[i].extra },
		},
		{
			name: "break or mend ADDON", weight: whenRunning(3), perform: (*cluster).define,
			edit: func(w *world, i int) { w.addons[i].broken = !w.addons[i].broken },
		},
		{name: "delete the template of ADDON", weight: whenRunning(1), perform: (*cluster).undefine, edit: func(w *world, i int) { w.addons[i].undefined = true }},
		{name: "recreate the template of ADDON", weight: whenRunning(1), perform: (*cluster).recreateTemplate, edit: unchanged},
		{name: "recreate the ConfigMap of ADDON", weight: whenRunning(1), perform: (*cluster).recreateConfigMap, edit: unchanged},
		{name: "recreate the work of ADDON", weight: whenRunning(1), perform: (*cluster).recreateWork, edit: unchanged, redeploys: true},
		{name: "recreate ADDON", weight: whenRunning(2), perform: (*cluster).recreateAddon, edit: unchanged, redeploys: true, hooks: true},
	}

	pulseVerbs = []*verb{
		noPulse:      pulseVerb("remove pulse", noPulse),
		leaseMissing: pulseVerb("leave pulse without a Lease", leaseMissing),
		leaseFresh:   pulseVerb("renew the Lease of pulse", leaseFresh),
		leaseExpired: pulseVerb("expire the Lease of pulse", leaseExpired),
	}

	// membershipVerbs has the verb for a cluster that has joined, and for one that has not.
	membershipVerbs = map[bool]*verb{
		false: {name: "join the ClusterSet", perform: (*cluster).joinSet, edit: func(w *world, _ int) { w.joined = true }},
		true:  {name: "leave the ClusterSet", perform: (*cluster).leaveSet, edit: func(w *world, _ int) { w.joined = false }},
	}
)

func pulseVerb(name string, to pulse) *verb {
	return &verb{name: name, perform: (*cluster).setPulse, edit: func(w *world, _ int) { w.pulse = to }}
}

func (c *cluster) define(ctx context.Context, ch change) error {
	return c.hub.apply(ctx, c.templateYAML(ch.addon, ch.after.addons[ch.addon]))
}

func (c *cluster) undefine(ctx context.Context, ch change) error {
	return c.hub.delete(ctx, c.template(ch.addon))
}

func (c *cluster) install(ctx context.Context, ch change) error {
	if err := errors.Join(c.define(ctx, ch), c.hub.apply(ctx, c.definitionYAML(ch.addon))); err != nil {
		return err
	}
	if ch.addon == selected {
		return c.hub.patch(ctx, ref.Cluster(c.Name), fmt.Sprintf("metadata: {labels: {%s: wanted}}", c.addonName(selected)))
	}
	return c.hub.apply(ctx, c.addonYAML(c.addonName(ch.addon)))
}

func (c *cluster) uninstall(ctx context.Context, ch change) error {
	if ch.addon == selected {
		return c.hub.patch(ctx, ref.Cluster(c.Name), fmt.Sprintf("metadata: {labels: {%s: null}}", c.addonName(selected)))
	}
	return c.hub.delete(ctx, ref.Addon(c.Name, c.addonName(ch.addon)))
}

func (c *cluster) recreateTemplate(ctx context.Context, ch change) error {
	return c.hub.recreate(ctx, c.template(ch.addon), c.templateYAML(ch.addon, ch.after.addons[ch.addon]))
}

func (c *cluster) recreateConfigMap(ctx context.Context, ch change) error {
	name := c.addonName(ch.addon)
	return c.managed.recreate(ctx, ref.ConfigMap(c.Name, name),
		fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s}, data: {setting: foreign}}", c.Name, name))
}

func (c *cluster) recreateWork(ctx context.Context, ch change) error {
	return c.hub.recreate(ctx, ref.Work(c.Name, c.workName(ch.addon)), "")
}

func (c *cluster) recreateAddon(ctx context.Context, ch change) error {
	name := c.addonName(ch.addon)
	if ch.addon == selected {
		return c.hub.recreate(ctx, ref.Addon(c.Name, name), "")
	}
	return c.hub.recreate(ctx, ref.Addon(c.Name, name), c.addonYAML(name))
}

func (c *cluster) setPulse(ctx context.Context, ch change) error {
	name, renewed := c.pulseName(), time.Now()
	switch ch.after.pulse {
	case noPulse:
		return errors.Join(c.hub.delete(ctx, ref.Addon(c.Name, name)), c.managed.delete(ctx, ref.Lease(c.Name, name)))
	case leaseMissing:
		return errors.Join(c.managed.delete(ctx, ref.Lease(c.Name, name)), c.hub.apply(ctx, c.addonYAML(name)))
	case leaseExpired:
		renewed = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	case leaseFresh:
	}
	lease := fmt.Sprintf("{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: %s, name: %s}, spec: {renewTime: %q}}",
		c.Name, name, renewed.UTC().Format(metav1.RFC3339Micro))
	return errors.Join(c.managed.apply(ctx, lease), c.hub.apply(ctx, c.addonYAML(name)))
}

func (c *cluster) joinSet(ctx context.Context, _ change) error {
	return c.managed.apply(ctx, c.clusterSetYAML())
}

func (c *cluster) leaveSet(ctx context.Context, _ change) error {
	return c.managed.delete(ctx, ref.ClusterSet(c.AgentNamespace, c.setName()))
}
