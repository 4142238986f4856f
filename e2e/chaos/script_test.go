package chaos_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

const (
	featuresPerScript = 2
	stepsPerScript    = 4
	// One seed in mixedShare runs the shipped version beside this checkout.
	mixedShare = 8
)

// script is all that a seed decides.
type script struct {
	place
	features []*feature
	// mixed scripts have only what the shipped version has too, and shipped are the agents that start from it.
	mixed   bool
	shipped []string
	steps   []step
	// world has each feature's model after the last step.
	world []model
}

// step is a move of each feature, made at once and under one fault.
type step struct {
	moves []move
	// world has each feature's model after it.
	world []model
	blow
}

// blow is a fault, and how it is dealt. The zero value is none.
type blow struct {
	fault *fault
	// target is the service that the fault strikes. For an agent, onSecond picks that of the second cluster.
	target   string
	onSecond bool
	// count is the write or request at which the fault begins.
	count int
	// hold is how long an outage lasts.
	hold time.Duration
	// harsh picks the slower and worse form of a fault that has two.
	harsh bool
}

func siteName(seed uint64) string { return fmt.Sprint("seed-", seed) }

func isMixed(seed uint64) bool { return seed%mixedShare == 0 }

// newScript returns the same moves and faults for a seed at any place.
func newScript(seed uint64, p place, mixed bool, among []*fault) *script {
	random := rand.New(rand.NewPCG(seed, 0))
	var chosen []*feature
	for range featuresPerScript {
		chosen = append(chosen, pick(random, features, func(f *feature) int {
			return when(!slices.Contains(chosen, f) && (!mixed || !f.recent), 1)
		}))
	}
	s := startScript(p, chosen...)
	s.mixed = mixed
	for _, service := range services {
		if mixed && service.shipped && service.role != onHub && random.IntN(2) == 0 {
			s.shipped = append(s.shipped, service.name)
		}
	}

	for range stepsPerScript {
		target := pick(random, services, func(v service) int { return when(slices.Contains(servicesOf(chosen), v.name), v.weight) })
		b := blow{
			fault:    pick(random, among, func(f *fault) int { return when(mixed && !f.recent || !mixed && !f.mixed, f.weight) }),
			target:   target.name,
			onSecond: needsTwoClusters(chosen) && slices.Contains(everyCluster, target.name) && random.IntN(2) == 0,
			count:    1 + random.IntN(target.writes),
			hold:     time.Duration(5+random.IntN(20)) * 100 * time.Millisecond,
			harsh:    random.IntN(3+when(target.role == onHub, 3)) == 0, // On the hub it holds up every site.
		}
		s.add(b, func(moves []move) (move, bool) {
			moves = slices.DeleteFunc(moves, func(m move) bool { return m.weight == 0 || mixed && m.recent || b.fault.replays && !m.declarative })
			if len(moves) == 0 {
				return move{}, false
			}
			return pick(random, moves, func(m move) int { return m.weight }), true
		})
	}
	return s
}

func startScript(p place, chosen ...*feature) *script {
	s := &script{place: p, features: chosen}
	for _, f := range chosen {
		s.world = append(s.world, f.start(p))
	}
	return s
}

// add appends a step of the moves that are chosen, if there are any.
func (s *script) add(b blow, choose func([]move) (move, bool)) (added bool) {
	next := step{blow: b, world: slices.Clone(s.world)}
	for i, before := range s.world {
		if m, ok := choose(before.moves()); ok {
			m.before, m.name = before, s.features[i].name+": "+m.name
			next.moves, next.world[i] = append(next.moves, m), m.after
		}
	}
	if len(next.moves) > 0 {
		s.steps, s.world = append(s.steps, next), next.world
	}
	return len(next.moves) > 0
}

// first chooses the first move that matches.
func first(matches func(move) bool) func([]move) (move, bool) {
	return func(moves []move) (move, bool) {
		if i := slices.IndexFunc(moves, matches); i >= 0 {
			return moves[i], true
		}
		return move{}, false
	}
}

// ending returns the script that takes away all that this one leaves.
func (s *script) ending(b blow) *script {
	ending := &script{place: s.place, features: s.features, world: s.world}
	for more := true; more; {
		more = ending.add(b, first(func(m move) bool { return m.ends }))
	}
	return ending
}

func (s *script) withoutFaults() *script {
	for i := range s.steps {
		s.steps[i].blow = blow{}
	}
	return s
}

func when(allowed bool, weight int) int {
	if allowed {
		return weight
	}
	return 0
}

func pick[T any](random *rand.Rand, choices []T, weight func(T) int) T {
	var urn []T
	for _, choice := range choices {
		urn = append(urn, slices.Repeat([]T{choice}, weight(choice))...)
	}
	return urn[random.IntN(len(urn))]
}

func (s step) String() string {
	var moves []string
	for _, m := range s.moves {
		moves = append(moves, m.name)
	}
	return strings.Join(moves, ", ") + "; " + s.blow.String()
}

func (b blow) String() string {
	if b.fault == nil {
		return "no fault"
	}
	if b.onSecond {
		b.target += " of the second cluster"
	}
	return fmt.Sprintf("%s (%s, count %d, hold %s, harsh %t)", b.fault.name, b.target, b.count, b.hold, b.harsh)
}

func (s *script) String() string {
	var text strings.Builder
	if s.mixed {
		fmt.Fprintf(&text, "These agents start from the shipped version: %v\n", s.shipped)
	}
	for i, step := range s.steps {
		fmt.Fprintf(&text, "%d. %s\n", i+1, step)
	}
	return text.String()
}
