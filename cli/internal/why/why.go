// Package why explains an add-on's health as a chain, from its cluster's
// heartbeat to its verdict. [Gather] reads the hub; the rest is pure.
package why

import (
	"slices"

	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/verdict"
)

// Report is the output of "why". Its JSON is a public interface.
type Report struct {
	Cluster string `json:"cluster"`
	AddOn   string `json:"addon,omitempty"`
	// Healthy is true if no link is broken or waited for.
	Healthy bool            `json:"healthy"`
	Paused  bool            `json:"paused"`
	Verdict verdict.Verdict `json:"verdict"`
	Chain   []Link          `json:"chain"`
	// Cause is the first broken link or, if none is, the first that is waited for.
	Cause    *Link    `json:"cause,omitempty"`
	Advice   []Advice `json:"advice"`
	Warnings []string `json:"warnings"`
	Traces   Traces   `json:"traces,omitzero"`
}

// Link is one thing that has to work.
type Link struct {
	Kind    Kind   `json:"kind"`
	Subject string `json:"subject"`
	State   State  `json:"state"`
	Detail  string `json:"detail"`
	// Objects are those of a work or a hook.
	Objects []Link `json:"objects,omitempty"`

	advice []Advice
	cause  bool
}

// Kind is the place of a link in the chain.
type Kind string

// The kinds, in their order.
const (
	Heartbeat Kind = "Heartbeat"
	Service   Kind = "Service"
	Configs   Kind = "Config"
	Needs     Kind = "Needs"
	Render    Kind = "Render"
	Work      Kind = "Work"
	Hook      Kind = "Hook"
	Object    Kind = "Object"
	Lease     Kind = "Lease"
	Verdict   Kind = "Verdict"
)

// State is how a link stands.
type State string

// The states. A stale link held when it was last heard of, and cannot be heard of now.
// A noted link is not as it should be, but the add-on's verdict does not rest on it.
const (
	OK      State = "OK"
	Broken  State = "Broken"
	Waiting State = "Waiting"
	Stale   State = "Stale"
	Noted   State = "Noted"
)

// Advice is something to try.
type Advice struct {
	Text    string `json:"text"`
	Command string `json:"command,omitempty"`
}

func (l Link) is(state State, detail string, advice ...Advice) Link {
	l.State, l.Detail, l.advice = state, detail, advice
	return l
}

// Explain draws the chain, and finds where it first gives.
func Explain(e Evidence) Report {
	r := Report{Cluster: e.Cluster.Name, Advice: []Advice{}, Warnings: e.warnings(), Chain: []Link{e.heartbeat(e.Cluster)}}
	if e.Host.Name != "" {
		r.Chain = append(r.Chain, e.heartbeat(e.Host))
	}
	r.Chain = append(r.Chain, e.services()...)
	if e.AddOn == nil {
		r.Verdict = verdict.OfCluster(e.Cluster.Cluster)
	} else {
		r.AddOn, r.Verdict, r.Traces = e.AddOn.Name, e.judge(), e.traces()
		r.Paused = hub.Frozen(e.AddOn, e.Definition)
		evidence := e.works()
		if !e.Gone {
			evidence = slices.Concat(e.configs(), e.needs(), e.render(), evidence, e.lease())
		}
		conform(evidence, r.Verdict, conditions.Get(e.AddOn.Status.Conditions, api.ArrivedCondition).Type != "")
		r.Chain = slices.Concat(r.Chain, evidence, e.definition(), []Link{e.verdict(r.Verdict)})
	}
	for _, state := range []State{Broken, Waiting} {
		if cause := first(r.Chain, state); cause != nil {
			cause.cause = true
			r.Cause, r.Advice = &Link{Kind: cause.Kind, Subject: cause.Subject, State: state, Detail: cause.Detail}, append(r.Advice, cause.advice...)
			break
		}
	}
	r.Healthy = r.Cause == nil
	return r
}

func (e Evidence) judge() verdict.Verdict {
	addon := e.AddOn
	if e.Gone {
		addon = nil
	}
	return fleet.Judge(addon, e.Cluster.Cluster, e.Works, e.Now)
}

// conform keeps the evidence from saying worse than the verdict that it explains,
// so that "why" and "status" cannot disagree. If the add-on's deployer does not
// tell how far its works have come, what they lack is still waited for.
func conform(links []Link, v verdict.Verdict, followsWorks bool) {
	for i := range links {
		conform(links[i].Objects, v, followsWorks)
		switch link := &links[i]; {
		case link.State != Broken && link.State != Waiting, v.Problem() && v.Trouble != verdict.SettingIgnored:
		case v.Progress == readiness.UnderWay, v.State == verdict.Deleting, !followsWorks:
			link.State = Waiting
		default:
			link.State = Noted
		}
	}
}

// first prefers an object to the work that it breaks.
func first(links []Link, state State) *Link {
	for i := range links {
		if object := first(links[i].Objects, state); object != nil {
			return object
		}
		if links[i].State == state {
			return &links[i]
		}
	}
	return nil
}

// pennantDeploys reports whether addon-deploy, and not stock or another program,
// has the add-on.
func (e Evidence) pennantDeploys() bool {
	return e.Rendered && (e.standalone() || hub.Adopted(e.Definition))
}

func (e Evidence) standalone() bool {
	return e.Cluster.Cluster != nil && hub.Standalone(e.Cluster.Cluster)
}
