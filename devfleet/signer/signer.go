// Package signer plays the controller manager's part in issuing client
// certificates: it signs approved requests for kubernetes.io/kube-apiserver-client.
package signer

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"slices"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	informersv1 "k8s.io/client-go/informers/certificates/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/keyutil"
)

const lifetime = 30 * 24 * time.Hour

// CA is a certificate authority for clients.
type CA struct {
	// CertPEM is for an API server's --client-ca-file. With KeyPEM it also makes
	// a TLS Secret.
	CertPEM, KeyPEM []byte

	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// NewCA makes a self-signed authority.
func NewCA() (*CA, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "devfleet clients"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(lifetime),
		KeyUsage: x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	ca := &CA{CertPEM: encode(der), key: key}
	if ca.cert, err = x509.ParseCertificate(der); err != nil {
		return nil, err
	}
	ca.KeyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return ca, err
}

// Serve signs a server's requests until stop is called.
func (ca *CA) Serve(kube kubernetes.Interface) (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	handle := func(object any) {
		request := object.(*certificatesv1.CertificateSigningRequest).DeepCopy()
		approved := slices.ContainsFunc(request.Status.Conditions, func(c certificatesv1.CertificateSigningRequestCondition) bool {
			return c.Type == certificatesv1.CertificateApproved
		})
		if !approved || len(request.Status.Certificate) > 0 || request.Spec.SignerName != certificatesv1.KubeAPIServerClientSignerName {
			return
		}
		// What fails is tried again at the next resync.
		var err error
		if request.Status.Certificate, err = ca.sign(request.Spec.Request); err == nil {
			_, _ = kube.CertificatesV1().CertificateSigningRequests().UpdateStatus(ctx, request, metav1.UpdateOptions{})
		}
	}
	informer := informersv1.NewCertificateSigningRequestInformer(kube, 5*time.Second, nil)
	// That fails only on an informer that has stopped.
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: handle, UpdateFunc: func(_, object any) { handle(object) }})
	go informer.RunWithContext(ctx)
	return stop
}

func (ca *CA) sign(requestPEM []byte) ([]byte, error) {
	block, _ := pem.Decode(requestPEM)
	if block == nil {
		return nil, errors.New("the request is not PEM")
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		RawSubject: request.RawSubject,
		NotBefore:  time.Now().Add(-time.Minute), NotAfter: ca.cert.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, ca.cert, request.PublicKey, ca.key)
	return encode(der), err
}

func encode(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}
