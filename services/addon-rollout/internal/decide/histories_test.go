// The histories run on one goroutine, so the race detector would only slow them.
//go:build !race

package decide_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/waves"
	"pennant.dev/pennant/services/addon-rollout/internal/decide"
)

// history is a world in which things happen at random. A revision whose content starts
// with "bad" is ready nowhere.
type history struct {
	*world
	random *rand.Rand
	// entered is when each cluster last entered its state, by its key.
	entered map[string]time.Time
	met     map[string]int
}

// TestHistories names each subtest by its seed, which -run then replays.
func TestHistories(t *testing.T) {
	met := map[string]int{}
	const seeds = 3000
	ran := 0
	for seed := range uint64(seeds) {
		if testing.Short() && seed == 100 {
			break
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			ran++
			h := &history{random: rand.New(rand.NewPCG(seed, 0)), entered: map[string]time.Time{}, met: met}
			h.world = running(t, h.spec(), "c1", "c2", "p1", "p2", "p3", "s1", "s2", "x1")
			h.inMemory = seed%50 > 0
			for range 60 {
				h.happen()
				h.check()
			}
			h.heal()
		})
	}
	for _, event := range []string{"admission", "soak", "deadline", "undo", "prune", "Halted", "AwaitingApproval", "Complete"} {
		if ran == seeds && met[event] < 100 {
			t.Errorf("the histories met %q only %d times", event, met[event])
		}
	}
}

func pick[T any](h *history, choices ...T) T { return choices[h.random.IntN(len(choices))] }

func (h *history) spec() string {
	var all []string
	for _, name := range []string{"c", "s", "p"} {
		all = append(all, fmt.Sprintf("{name: %s, clusterSelector: w=%[1]s, maxConcurrency: %s, maxFailures: %s, soak: %s, approval: %s}", name,
			pick(h, "1", "2", "50%", "100%"), pick(h, "0", "0", "1", "50%", "9"), pick(h, "0s", "0s", "2m"), pick(h, "Automatic", "Automatic", "Manual")))
	}
	return fmt.Sprintf("{waves: [%s], onFailure: %s, progressDeadline: 5m, revisionHistoryLimit: %d}", strings.Join(all, ","), pick(h, "Undo", "Halt"), pick(h, 1, 3))
}

func (h *history) bad(number int64) bool {
	return slices.ContainsFunc(h.seen.Revisions, func(r decide.Revision) bool { return r.Number == number && strings.HasPrefix(r.Digest, "bad") })
}

// follow brings a cluster to the end of what it is granted.
func (h *history) follow(c *decide.Cluster) {
	switch number := h.granted(c.Name); {
	case c.Absence != "":
	case h.bad(number):
		h.report(c.Name, number, pick(h, readiness.Failed, readiness.UnderWay), pick(h, readiness.Serving, readiness.Unavailable))
	default:
		h.report(c.Name, number, readiness.Arrived, readiness.Serving)
	}
}

func (h *history) happen() {
	c := &h.seen.Clusters[h.random.IntN(len(h.seen.Clusters))]
	switch n := h.random.IntN(100); {
	case n < 30:
		for i := range h.seen.Clusters {
			h.follow(&h.seen.Clusters[i])
		}
	case n < 42:
		h.follow(c)
	case n < 56:
		h.now = h.now.Add(pick(h, time.Second, time.Minute, 2*time.Minute, 5*time.Minute))
	case n < 63:
		h.edit(pick(h, "bad", "good", "good", "first") + pick(h, "", "1", "2"))
	case n < 72:
		h.approve("c", "s", "p")
		h.seen.Approval.Waves = h.seen.Approval.Waves[:1+h.random.IntN(3)]
	case n < 79:
		c.Absence = pick(h, offline, paused, "", "", "")
	case n < 82:
		c.Blocked = !c.Blocked && h.random.IntN(2) == 0
	case n < 86:
		h.report(c.Name, c.Revision, c.Progress, pick(h, readiness.Degraded, readiness.Unavailable))
	case n < 90:
		c.Labels = map[string]string{"w": pick(h, "c", "s", "p", "x")}
	case n < 93:
		h.join(pick(h, "c", "s", "p", "x") + pick(h, "0", "1", "9"))
	case n < 95 && len(h.seen.Clusters) > 1:
		h.leave(c.Name)
	case n < 98:
		h.request(pick(h, waves.Undo, waves.Retry), 1+h.random.Int64N(h.seen.Ledger.Target))
	default:
		h.specify(h.spec())
	}
}

// check makes a step, and holds it against what must be true of every step.
func (h *history) check() {
	seen := h.seen
	wrote := h.step()
	before, after := seen.Ledger, h.seen.Ledger
	was, is := before.Standings(), after.Standings()
	plan, _ := waves.Parse(seen.Rollout.Spec)
	fail := func(format string, args ...any) {
		h.t.Fatalf("%s\nspec: %s\nbefore: %s\nafter: %s", fmt.Sprintf(format, args...), encode(seen.Rollout.Spec), encode(before), encode(after))
	}
	h.met[string(h.plan.Status.Phase)]++
	sameAttempt := before.Attempt == after.Attempt
	members, moving, admitted := map[string][]decide.Cluster{}, map[string]int{}, map[string]bool{}
	for _, c := range seen.Clusters {
		standing, number := is[c.Key], granted(after, &c)
		name := plan[plan.Of(c.Labels)].Name
		if standing.Wave != "" {
			name = standing.Wave
		}
		members[name] = append(members[name], c)
		if standing.State == v1alpha1.StateMoving || standing.State == v1alpha1.StateWaiting {
			moving[name]++
		}
		if standing.Wave != "" && (was[c.Key].Wave == "" || !sameAttempt) {
			h.met["admission"]++
			admitted[name] = true
			if c.Absence != "" || after.Stage == v1alpha1.StageHalted || after.Stage == v1alpha1.StageUndone {
				fail("%s is admitted while it is %q and the rollout %s", c.Name, c.Absence, after.Stage)
			}
			if h.bad(number) && name != "c" {
				fail("a bad revision has reached %s", c.Name)
			}
		} else if number != granted(before, &c) && number != after.Good {
			fail("%s is given revision %d without being admitted", c.Name, number)
		}
		if after.Stage == v1alpha1.StageUndone && number != after.Good && (standing.State != v1alpha1.StateBehind || number > after.Good) {
			fail("%s keeps revision %d after an undo", c.Name, number)
		}
		if slices.Contains(h.plan.Prune, number) || slices.Contains(h.plan.Prune, c.Revision) {
			fail("the revision of %s is pruned", c.Name)
		}
		if note := slices.IndexFunc(after.Failures, func(n v1alpha1.ClusterNote) bool {
			return n.Cluster == c.Name && n.Reason == v1alpha1.ReasonDeadlineExceeded
		}); note >= 0 && !slices.Contains(before.Failures, after.Failures[note]) {
			if h.met["deadline"]++; !sameAttempt || was[c.Key].State != v1alpha1.StateMoving || h.now.Sub(h.entered[c.Key]) < 5*time.Minute {
				fail("%s has timed out early", c.Name)
			}
		}
		if standing.State != was[c.Key].State || !sameAttempt {
			h.entered[c.Key] = h.now
		}
	}
	for i, wave := range plan {
		passes := slices.Contains(after.Passed, wave.Name) && (!sameAttempt || !slices.Contains(before.Passed, wave.Name))
		approval := seen.Approval
		approved := approval != nil && approval.Attempt == after.Attempt && slices.Contains(approval.Waves, wave.Name)
		switch rolling := after.Stage == v1alpha1.StageRolling; {
		case admitted[wave.Name] && rolling && moving[wave.Name] > wave.Slots(len(members[wave.Name])):
			fail("wave %s has %d clusters on their way", wave.Name, moving[wave.Name])
		case admitted[wave.Name] && rolling && wave.Manual() && !approved:
			fail("wave %s is open without approval", wave.Name)
		case admitted[wave.Name] && rolling && slices.ContainsFunc(plan[:i], func(w waves.Wave) bool { return !slices.Contains(after.Passed, w.Name) }):
			fail("wave %s runs ahead", wave.Name)
		case passes && rolling:
			h.checkPass(wave, i == 0, members[wave.Name], fail)
		}
	}
	if h.bad(after.Good) || slices.Contains(h.plan.Prune, after.Good) || slices.Contains(h.plan.Prune, after.Target) {
		fail("the good revision is bad, or one that is needed is pruned")
	}
	h.met["prune"] += len(h.plan.Prune)
	if before.Stage != after.Stage && after.Stage == v1alpha1.StageUndone {
		h.met["undo"]++
	}
	h.checkLies(seen, after, fail)

	// With no event, nothing is due before the time that the plan asks for.
	if !wrote {
		later := h.now.Add(1000 * time.Hour)
		if !h.plan.RecheckAt.IsZero() {
			later = h.plan.RecheckAt.Add(-time.Millisecond)
		}
		if next := decide.Rollout(h.seen, later); !reflect.DeepEqual(next.Ledger.Entries, h.plan.Ledger.Entries) || next.Status.Phase != h.plan.Status.Phase {
			fail("at %s it is %s, and no timer was set", later, next.Status.Phase)
		}
	}
}

func (h *history) checkPass(wave waves.Wave, first bool, members []decide.Cluster, fail func(string, ...any)) {
	ready, failed, standings := 0, 0, h.seen.Ledger.Standings()
	for _, c := range members {
		switch state := standings[c.Key].State; {
		case state == v1alpha1.StateFailed:
			failed++
		case c.Absence != "", state == v1alpha1.StateExcused:
		case state != v1alpha1.StateArrived || c.Revision != h.seen.Ledger.Target || c.Health != readiness.Serving:
			fail("wave %s passes without %s", wave.Name, c.Name)
		case !standings[c.Key].WasBroken && h.now.Sub(h.entered[c.Key]) < wave.SoakTime():
			fail("%s has not soaked", c.Name)
		default:
			if ready++; wave.SoakTime() > 0 {
				h.met["soak"]++
			}
		}
	}
	if first && ready == 0 || failed > wave.Tolerates(len(members)) {
		fail("wave %s passes with %d ready and %d failed", wave.Name, ready, failed)
	}
}

// checkLies lets every cluster that is not admitted claim success, which must gain nothing.
func (h *history) checkLies(seen decide.Seen, honest *v1alpha1.Ledger, fail func(string, ...any)) {
	standings := seen.Ledger.Standings()
	seen.Clusters = slices.Clone(seen.Clusters)
	for i, c := range seen.Clusters {
		if standings[c.Key].Wave == "" {
			seen.Clusters[i].Revision, seen.Clusters[i].Progress, seen.Clusters[i].Health = honest.Target, readiness.Arrived, readiness.Serving
		}
	}
	lied := decide.Rollout(seen, h.now).Ledger
	for _, c := range seen.Clusters {
		if granted(lied, &c) != granted(honest, &c) {
			fail("lies give %s revision %d", c.Name, granted(lied, &c))
		}
	}
}

// heal shows that whatever came before, a good revision then reaches every cluster.
func (h *history) heal() {
	h.join("c5")
	for i := range h.seen.Clusters {
		h.seen.Clusters[i].Absence, h.seen.Clusters[i].Blocked = "", false
	}
	h.edit("last")
	for range 40 {
		h.check()
		if l := h.seen.Ledger; l.Stage == v1alpha1.StageComplete && len(l.Entries) == 0 {
			return
		}
		h.approve("c", "s", "p")
		h.now = h.now.Add(time.Minute)
		for i := range h.seen.Clusters {
			h.follow(&h.seen.Clusters[i])
		}
	}
	h.t.Fatalf("the last revision never arrives: %s", encode(h.plan))
}
