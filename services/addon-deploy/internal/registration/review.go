package registration

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/enroll"
)

// Grant is a certificate request that has passed review.
type Grant struct {
	Credential
	request *x509.CertificateRequest
}

// Review checks that a request comes from the add-on's own cluster, and asks for
// exactly one of its credentials. The error says why not.
func (p *Plan) Review(spec certificatesv1.CertificateSigningRequestSpec) (Grant, error) {
	if !p.isCluster(spec) {
		return Grant{}, fmt.Errorf("the requester %q is not the registration agent of cluster %s", spec.Username, p.AddOn.Namespace)
	}
	credential, ok := p.credential(spec.SignerName)
	if !ok || p.Tokens && credential.CA == nil {
		return Grant{}, fmt.Errorf("the add-on has no registration with the signer %s", spec.SignerName)
	}
	for _, usage := range spec.Usages {
		if usage != certificatesv1.UsageClientAuth && usage != certificatesv1.UsageDigitalSignature && usage != certificatesv1.UsageKeyEncipherment {
			return Grant{}, fmt.Errorf("the usage %q is not that of a client", usage)
		}
	}
	request, err := parse(spec.Request)
	if err != nil {
		return Grant{}, fmt.Errorf("reading the request: %w", err)
	}
	if want := nameOf(credential.Subject); !slices.Equal(attributes(request.Subject.Names), attributesOf(want)) {
		return Grant{}, fmt.Errorf("the subject is not exactly %s", want)
	}
	// Stock's agent asks for this one name.
	host := p.AddOn.Name + "." + addonv1alpha1.GroupName
	if len(request.EmailAddresses)+len(request.IPAddresses)+len(request.URIs) > 0 ||
		slices.ContainsFunc(request.DNSNames, func(name string) bool { return name != host }) {
		return Grant{}, fmt.Errorf("it asks for an alternative name other than %s", host)
	}
	return Grant{credential, request}, nil
}

// isCluster reports whether a cluster's own identity made a request. Beside stock, that is
// the user <prefix><cluster>:<agent> in the group <prefix><cluster>. The names of
// add-on agents start alike, and have more parts.
func (p *Plan) isCluster(spec certificatesv1.CertificateSigningRequestSpec) bool {
	cluster := p.AddOn.Namespace
	if p.Tokens {
		return spec.Username == accountName(cluster, enroll.ServiceAccount)
	}
	agent, ok := strings.CutPrefix(spec.Username, identityPrefix+cluster+":")
	return ok && agent != "" && !strings.Contains(agent, ":") && slices.Contains(spec.Groups, identityPrefix+cluster)
}

// parse takes the first block, as Kubernetes' signer does.
func parse(encoded []byte) (*x509.CertificateRequest, error) {
	block, _ := pem.Decode(encoded)
	if block == nil || block.Type != "CERTIFICATE REQUEST" {
		return nil, errors.New("it is no PEM block of the type CERTIFICATE REQUEST")
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return nil, err
	}
	return request, request.CheckSignature()
}

func nameOf(subject addonv1alpha1.Subject) pkix.Name {
	return pkix.Name{CommonName: subject.User, Organization: subject.Groups, OrganizationalUnit: subject.OrganizationUnits}
}

func attributesOf(name pkix.Name) []string {
	var parsed pkix.Name
	parsed.FillFromRDNSequence(new(name.ToRDNSequence()))
	return attributes(parsed.Names)
}

// attributes lists every part of a name, so that a second common name or an
// attribute that Go has no field for counts as a difference.
func attributes(names []pkix.AttributeTypeAndValue) []string {
	all := make([]string, len(names))
	for i, name := range names {
		all[i] = fmt.Sprintf("%s=%#v", name.Type, name.Value)
	}
	slices.Sort(all)
	return slices.Compact(all)
}
