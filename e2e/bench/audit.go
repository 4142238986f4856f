package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// auditPolicy logs the benchmark's own requests too, so that the floor pays for
// the log as the others do.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: None, users: ["system:apiserver"]}
  - {level: None, verbs: [watch]}
  - {level: None, verbs: [update, patch], resources: [{group: coordination.k8s.io}]}
  - {level: Metadata}
`

// audit counts the contender's requests in the API servers' audit logs, which
// treat every contender alike. Watches and Lease renewals are left out.
type audit struct {
	dir string
	// offsets say how far each log has been read.
	offsets map[string]int64
}

func newAudit(dir string) (*audit, error) {
	a := &audit{dir: dir, offsets: map[string]int64{}}
	return a, os.WriteFile(a.policyFile(), []byte(auditPolicy), 0o600)
}

func (a *audit) policyFile() string { return filepath.Join(a.dir, "audit-policy.yaml") }

// flags returns the flags that make an API server keep a log for a.
func (a *audit) flags(server string) []string {
	file := filepath.Join(a.dir, server+"-audit.log")
	a.offsets[file] = 0
	// The size, in MB, is one at which the log is never rotated.
	return []string{"--audit-policy-file=" + a.policyFile(), "--audit-log-path=" + file, "--audit-log-maxsize=100000"}
}

// take returns the requests since the last call.
func (a *audit) take() (requests, error) {
	made := requests{}
	for file, offset := range a.offsets {
		log, err := os.Open(file)
		if err != nil {
			return nil, err
		}
		read, err := made.read(io.NewSectionReader(log, offset, 1<<62))
		if err := errors.Join(err, log.Close()); err != nil {
			return nil, fmt.Errorf("reading %s: %w", file, err)
		}
		a.offsets[file] += read
	}
	return made, nil
}

// requests counts by kind, as in "patch manifestworks/status 409".
type requests map[string]int

// ownAgent starts the user agent that client-go gives this program.
var ownAgent = filepath.Base(os.Args[0]) + "/"

// read adds a log's whole lines, and returns their length.
func (r requests) read(log io.Reader) (length int64, _ error) {
	lines := bufio.NewReader(log)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return length, nil
		} else if err != nil {
			return 0, err
		}
		length += int64(len(line))
		var event struct {
			Verb, UserAgent string
			ObjectRef       struct{ Resource, Subresource string }
			ResponseStatus  struct{ Code int }
		}
		if err := json.Unmarshal(line, &event); err != nil {
			return 0, err
		}
		if strings.HasPrefix(event.UserAgent, ownAgent) {
			continue
		}
		kind := event.Verb + " " + path.Join(event.ObjectRef.Resource, event.ObjectRef.Subresource)
		if code := event.ResponseStatus.Code; code >= 400 {
			kind += fmt.Sprint(" ", code)
		}
		r[kind]++
	}
}

// count sums the kinds that contain text.
func (r requests) count(text string) (n int) {
	for kind, made := range r {
		if strings.Contains(kind, text) {
			n += made
		}
	}
	return n
}

func (r requests) total() int { return r.count("") }

func (r requests) writes() int { return r.total() - r.count("get ") - r.count("list ") }
