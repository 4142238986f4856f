package leader

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/api/multicluster/v1alpha1"
)

// A leader that starts to hang just after an announce is given up after
// period + 2*callTimeout + retryPause = 12.5 s, inside the 15 s promised for a failover.
const (
	// period fits the 15 s after which the strictest leaders mark a member Disconnected.
	period      = 5 * time.Second
	callTimeout = 3500 * time.Millisecond
	retryPause  = 500 * time.Millisecond
	// raceRetries is how often a write that lost to another writer is tried again at once.
	raceRetries = 3
)

// State is the outcome of a Connection's announces. It is zero until there is one.
type State struct {
	// UID is the announce's, while the leader is connected.
	UID types.UID
	// Err is the latest error, once two announces in a row have failed.
	Err error
}

// Connected reports whether announces succeed.
func (s State) Connected() bool { return s.UID != "" }

// Pending reports whether there is no outcome yet.
func (s State) Pending() bool { return s.UID == "" && s.Err == nil }

// ConnectionOptions configure a Connection.
type ConnectionOptions struct {
	Route  Route
	Target Target
	// LeaderID is the receiving leader's ID.
	LeaderID string
	// Elected, if not nil, is announced in place of LeaderID. See SetElected.
	Elected *string
	// Guard is asked before each call, and fails while this replica must not write.
	Guard func() error
	// OnAnnounce hears of each announce, and OnChange of each new State.
	OnAnnounce func(error)
	OnChange   func(State)
}

// Connection keeps one announce alive on one leader.
type Connection struct {
	task
	options ConnectionOptions
	client  *client
	wake    chan struct{}

	mu      sync.Mutex
	state   State
	elected *string
}

// Connect starts to announce, once previous (which may be nil) has ended.
func Connect(ctx context.Context, previous Task, options ConnectionOptions) *Connection {
	c := &Connection{
		options: options,
		client:  newClient(options.Route, options.Target, options.Guard),
		wake:    make(chan struct{}, 1),
		elected: options.Elected,
	}
	c.start(ctx, previous, c.run)
	return c
}

// Route returns the route that the Connection was started with.
func (c *Connection) Route() Route { return c.options.Route }

// State returns the latest outcome.
func (c *Connection) State() State {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state
}

// SetElected announces a new elected leader at once, if the options named one.
func (c *Connection) SetElected(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.elected == nil || *c.elected == id {
		return
	}
	c.elected = &id
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *Connection) run(ctx context.Context) {
	defer c.client.close()
	var held types.UID
	failures := 0
	for ctx.Err() == nil {
		next := time.Now().Add(period)
		var err error
		held, err = c.announce(ctx, held)
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, errNotOwner):
			next = time.Now().Add(retryPause)
		case err == nil:
			failures = 0
			c.options.OnAnnounce(nil)
			c.publish(State{UID: held})
		default:
			c.options.OnAnnounce(err)
			if failures++; failures == 1 {
				next = time.Now().Add(retryPause) // One lost packet is no outage.
			} else {
				c.publish(State{Err: err})
			}
		}
		select {
		case <-ctx.Done():
		case <-c.wake:
		case <-time.After(time.Until(next)):
		}
	}
}

func (c *Connection) publish(state State) {
	c.mu.Lock()
	changed := state.UID != c.state.UID || fmt.Sprint(state.Err) != fmt.Sprint(c.state.Err)
	c.state = state
	c.mu.Unlock()
	if changed {
		c.options.OnChange(state)
	}
}

// announce writes the announce and returns its UID. While that is held from
// the last time, it takes one request.
func (c *Connection) announce(ctx context.Context, held types.UID) (types.UID, error) {
	written, err := c.write(ctx, held != "")
	for try := 0; try < raceRetries && lostRace(err); try++ {
		written, err = c.write(ctx, false)
	}
	if err == nil {
		err = c.usable(written)
	}
	if err != nil {
		return "", err
	}
	return written.UID, nil
}

func lostRace(err error) bool {
	return refusedAs(err, metav1.StatusReasonConflict) || refusedAs(err, metav1.StatusReasonAlreadyExists)
}

func (c *Connection) write(ctx context.Context, held bool) (*v1alpha1.MemberClusterAnnounce, error) {
	c.mu.Lock()
	elected := c.elected
	c.mu.Unlock()

	var announce *v1alpha1.MemberClusterAnnounce
	var err error
	if !held {
		if announce, err = c.client.get(ctx); err == nil {
			err = c.usable(announce)
		}
	}
	if err == nil {
		announce, err = c.client.touch(ctx, elected)
	}
	if !refusedAs(err, metav1.StatusReasonNotFound) {
		return announce, err
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	leaderID := c.options.LeaderID
	if elected != nil {
		leaderID = *elected
	}
	// A create that was abandoned could land after the withdrawal that follows it.
	return c.client.create(context.WithoutCancel(ctx), leaderID)
}

// usable fails for an announce that does not count as this member's.
func (c *Connection) usable(announce *v1alpha1.MemberClusterAnnounce) error {
	target := c.options.Target
	switch {
	case announce.DeletionTimestamp != nil:
		return fmt.Errorf("the announce %s/%s is being deleted on the leader; it will be made again once it is gone",
			target.Namespace, announce.Name)
	case !target.owns(announce):
		return fmt.Errorf("the announce %s/%s on the leader is from cluster %.80q of ClusterSet %.80q; "+
			"correct this ClusterSet, or delete that announce if it is stale",
			target.Namespace, announce.Name, announce.ClusterID, announce.ClusterSetID)
	}
	return nil
}
