package leader

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The errors made here go into status, which is written when it changes. So
// one fault must read the same every time: no source ports, clocks or request IDs.

var errNotOwner = errors.New("this replica does not own the ClusterSet")

// refusedError is an answer from a leader's API server other than success.
type refusedError struct {
	reason  metav1.StatusReason
	message string
}

func (e *refusedError) Error() string { return e.message }

func refusedAs(err error, reason metav1.StatusReason) bool {
	refused, ok := errors.AsType[*refusedError](err)
	return ok && refused.reason == reason
}

func (c *client) refusal(code int, answer []byte) error {
	what := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", c.route, code, http.StatusText(code)))
	var status metav1.Status
	fromAPIServer := json.Unmarshal(answer, &status) == nil && status.Kind == "Status"
	switch {
	case code < http.StatusBadRequest:
		return fmt.Errorf("%s: a redirect is never followed with the token; set server to the API server's own address", what)
	case code == http.StatusUnauthorized:
		return fmt.Errorf("%s: it does not accept the token; put a valid one in the Secret", what)
	case code == http.StatusNotFound && !fromAPIServer:
		return fmt.Errorf("%s: check the address, and that the leader has the MemberClusterAnnounce CRD", what)
	case !fromAPIServer:
		return errors.New(what)
	}
	message := strings.ReplaceAll(status.Message, c.route.token, "[token]")
	return &refusedError{reason: status.Reason, message: fmt.Sprintf("%s: %.512s", what, message)}
}

func (c *client) transportFailure(err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		if dns.IsNotFound {
			return fmt.Errorf("cannot resolve %s: no such host", dns.Name)
		}
		return fmt.Errorf("cannot resolve %s: the DNS lookup failed", dns.Name)
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return fmt.Errorf("timeout: %s did not answer within %s", c.route, callTimeout)
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return fmt.Errorf("the TLS certificate of %s has expired or is not yet valid", c.route)
	}
	if verification, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("the TLS certificate of %s is not trusted; check server and the Secret's ca.crt: %.512s", c.route, verification.Err.Error())
	}
	for _, closed := range []error{io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE} {
		if errors.Is(err, closed) {
			return fmt.Errorf("%s closed the connection", c.route)
		}
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	} else if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	return fmt.Errorf("cannot reach %s: %.512s", c.route, strings.ReplaceAll(err.Error(), c.route.token, "[token]"))
}
