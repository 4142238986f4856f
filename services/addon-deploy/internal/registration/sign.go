package registration

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"time"
)

const (
	lifetime = 24 * time.Hour
	// clockSkew is how far a verifier's clock may be behind ours.
	clockSkew = 5 * time.Minute
)

// Sign issues the certificate, from a CA's certificate and key in PEM. It is for
// clients only, lasts a day, and never outlasts the CA.
func (g Grant) Sign(certPEM, keyPEM []byte, now time.Time) ([]byte, error) {
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return nil, err
	}
	ca := pair.Leaf
	switch {
	case !ca.IsCA:
		return nil, errors.New("its certificate is not that of a CA")
	case !now.Before(ca.NotAfter):
		return nil, fmt.Errorf("its certificate expired at %s", ca.NotAfter.UTC().Format(time.RFC3339))
	}
	template := &x509.Certificate{
		Subject:               nameOf(g.Subject),
		DNSNames:              g.request.DNSNames,
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(min(lifetime, ca.NotAfter.Sub(now))),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca, g.request.PublicKey, pair.PrivateKey)
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), nil
}
