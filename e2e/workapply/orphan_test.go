package workapply_test

import "testing"

func TestSelectivelyOrphan(t *testing.T) {
	c := start(t)
	w := c.work("w").apply("", configMap("a", ""), configMap("b", ""))
	w.apply(`deleteOption: {propagationPolicy: SelectivelyOrphan, selectivelyOrphans: {orphaningRules: [
		{resource: configmaps, namespace: $NS, name: a}, {resource: configmaps, namespace: $NS, name: "*"}]}}`,
		configMap("a", ""), configMap("b", ""))
	c.has(c.configMap("a"), owners, "")
	c.has(w.record(), recorded, "a b")

	w.delete()
	c.survives(c.configMap("a"))
	c.Managed.WaitGone(t, c.configMap("b"))
}

func TestOptionsSetJustBeforeDeletionCount(t *testing.T) {
	for name, options := range map[string]string{"Orphan": orphan, "ReadOnly": strategy("type: ReadOnly")} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			w := c.work("w").apply("", configMap("a", ""))
			c.agent.Stop(t)
			w.put(options, configMap("a", ""))
			c.Hub.Delete(t, w.ref)
			c.agent.Start(t)

			c.Hub.WaitGone(t, w.ref)
			c.keeps(c.configMap("a"), owners, "")
		})
	}
}

func TestOrphanedOrReadOnlyObjectIsNotPruned(t *testing.T) {
	c := start(t)
	w := c.work("w").apply(serverSide(""), configMap("a", ""), configMap("b", ""), configMap("c", ""))
	w.apply(orphan+", "+serverSide(""), configMap("b", ""), configMap("c", ""))
	c.gets(c.configMap("a"), owners, "")
	c.has(c.configMap("b"), owners, "")

	w.apply("", configMap("b", ""), configMap("c", ""))
	c.has(c.configMap("b"), owners, w.record().Name)
	w.apply(strategy("type: ReadOnly"), configMap("b", ""), configMap("c", ""))
	w.apply("", configMap("c", ""))
	c.survives(c.configMap("b"))
}
