// Package registration decides what hub credentials and rights an add-on's agent
// gets on one cluster, and which certificate requests are its own. Every subject
// is derived from the add-on's name, its cluster and its template, never from
// status, which the cluster can write. All of it is pure.
package registration

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/credential"
	"pennant.dev/pennant/libs/enroll"
)

const (
	// identityPrefix starts the name of every user and group of OCM.
	identityPrefix = "system:open-cluster-management:"
	// tokenDriver is set in status by a cluster whose add-ons use ServiceAccount tokens.
	tokenDriver = "token"
)

// Plan is what one add-on's agent on one cluster is entitled to.
type Plan struct {
	// AddOn is in its cluster's namespace.
	AddOn       types.NamespacedName
	Credentials []Credential
	Permissions []Permission
	// Tokens is true where cluster-identity asks for the credentials, and not stock's agent.
	Tokens bool
}

// Credential is one certificate.
type Credential struct {
	Signer  string
	Subject addonv1alpha1.Subject
	// CA is the Secret that we sign with. It is nil if Kubernetes signs.
	CA *addonv1alpha1.SigningCARef
}

// Permission is a role in a namespace of the hub.
type Permission struct {
	Namespace string
	Role      rbacv1.RoleRef
}

// NewPlan reads a template's spec.registration.
func NewPlan(addon types.NamespacedName, specs []addonv1alpha1.RegistrationSpec) (Plan, error) {
	p := Plan{AddOn: addon}
	for i, spec := range specs {
		var err error
		switch spec.Type {
		case addonv1alpha1.RegistrationTypeKubeClient:
			err = p.addKubeClient(spec.KubeClient)
		case addonv1alpha1.RegistrationTypeCustomSigner:
			err = p.addCustomSigner(spec.CustomSigner)
		default:
			err = fmt.Errorf("the type %q is unknown", spec.Type)
		}
		if err != nil {
			return Plan{}, fmt.Errorf("spec.registration[%d]: %w", i, err)
		}
	}
	return p, nil
}

// Standalone returns the plan for a hub without stock OCM. There, a KubeClient is the
// ServiceAccount that cluster-register keeps for the add-on, and never a certificate.
func (p Plan) Standalone() (Plan, error) {
	p.Tokens, p.Credentials = true, slices.Clone(p.Credentials)
	for i, c := range p.Credentials {
		switch account := credential.AddOnAccount(p.AddOn.Name); {
		case c.CA != nil:
		case account == enroll.ServiceAccount:
			return Plan{}, fmt.Errorf("an add-on of this name cannot have a KubeClient, because %s is the cluster's own ServiceAccount", account)
		default:
			p.Credentials[i].Subject = addonv1alpha1.Subject{User: accountName(p.AddOn.Namespace, account)}
		}
	}
	return p, nil
}

func accountName(namespace, name string) string {
	return "system:serviceaccount:" + namespace + ":" + name
}

func (p *Plan) addKubeClient(config *addonv1alpha1.KubeClientRegistrationConfig) error {
	if _, ok := p.credential(certificatesv1.KubeAPIServerClientSignerName); !ok {
		p.Credentials = append(p.Credentials, Credential{Signer: certificatesv1.KubeAPIServerClientSignerName, Subject: p.defaultSubject()})
	}
	if config == nil {
		return nil
	}
	for i, asked := range config.HubPermissions {
		permission, err := p.permission(asked)
		if err != nil {
			return fmt.Errorf("hubPermissions[%d]: %w", i, err)
		}
		if !slices.Contains(p.Permissions, permission) {
			p.Permissions = append(p.Permissions, permission)
		}
	}
	return nil
}

func (p *Plan) permission(asked addonv1alpha1.HubPermissionConfig) (Permission, error) {
	var permission Permission
	switch {
	case asked.Type == addonv1alpha1.HubPermissionsBindingCurrentCluster && asked.CurrentCluster != nil:
		permission = Permission{p.AddOn.Namespace, rbacv1.RoleRef{Kind: "ClusterRole", Name: asked.CurrentCluster.ClusterRoleName}}
	case asked.Type == addonv1alpha1.HubPermissionsBindingSingleNamespace && asked.SingleNamespace != nil:
		permission = Permission{asked.SingleNamespace.Namespace, asked.SingleNamespace.RoleRef}
	default:
		return Permission{}, fmt.Errorf("the type %s needs the field of that name", asked.Type)
	}
	role := &permission.Role
	role.APIGroup = cmp.Or(role.APIGroup, rbacv1.GroupName)
	switch {
	case len(validation.IsDNS1123Label(permission.Namespace)) > 0:
		return Permission{}, fmt.Errorf("%q is not the name of a namespace", permission.Namespace)
	case role.APIGroup != rbacv1.GroupName || role.Kind != "Role" && role.Kind != "ClusterRole" || role.Name == "":
		return Permission{}, errors.New("it must name a Role or a ClusterRole")
	}
	return permission, nil
}

func (p *Plan) addCustomSigner(config *addonv1alpha1.CustomSignerRegistrationConfig) error {
	if config == nil {
		return errors.New("the type CustomSigner needs the field customSigner")
	}
	// Kubernetes would sign what we approve, and the template picks the subject.
	if domain, _, _ := strings.Cut(config.SignerName, "/"); strings.HasSuffix("."+domain, ".kubernetes.io") {
		return fmt.Errorf("the signer %s belongs to Kubernetes: use the type KubeClient", config.SignerName)
	}
	if _, ok := p.credential(config.SignerName); ok {
		return fmt.Errorf("the signer %s is listed twice, and the cluster keeps one certificate for each", config.SignerName)
	}
	subject := p.defaultSubject()
	if asked := config.Subject; asked != nil {
		// Stock's registration agent would fill an empty field by itself.
		subject = addonv1alpha1.Subject{User: cmp.Or(asked.User, subject.User), Groups: asked.Groups, OrganizationUnits: asked.OrganizationUnits}
		if len(subject.Groups) == 0 {
			subject.Groups = []string{p.group()}
		}
	}
	p.Credentials = append(p.Credentials, Credential{Signer: config.SignerName, Subject: subject, CA: &config.SigningCA})
	return nil
}

// group holds this add-on's agent on this cluster, and no other.
func (p *Plan) group() string {
	return identityPrefix + "cluster:" + p.AddOn.Namespace + ":addon:" + p.AddOn.Name
}

func (p *Plan) defaultSubject() addonv1alpha1.Subject {
	return addonv1alpha1.Subject{
		User:   p.group() + ":agent:" + p.AddOn.Name + "-agent",
		Groups: []string{p.group(), identityPrefix + "addon:" + p.AddOn.Name},
	}
}

func (p *Plan) credential(signer string) (Credential, bool) {
	i := slices.IndexFunc(p.Credentials, func(c Credential) bool { return c.Signer == signer })
	if i < 0 {
		return Credential{}, false
	}
	return p.Credentials[i], true
}

// Registrations returns status.registrations, which tells the cluster what to ask
// for. A cluster that uses tokens reports its own subject there. That is kept,
// so as not to fight it, and is never read.
func (p *Plan) Registrations(status *addonv1alpha1.ManagedClusterAddOnStatus) []addonv1alpha1.RegistrationConfig {
	var registrations []addonv1alpha1.RegistrationConfig
	for _, c := range p.Credentials {
		entry := addonv1alpha1.RegistrationConfig{SignerName: c.Signer, Subject: c.Subject}
		i := slices.IndexFunc(status.Registrations, func(r addonv1alpha1.RegistrationConfig) bool { return r.SignerName == entry.SignerName })
		if i >= 0 && !p.Tokens && c.CA == nil && status.KubeClientDriver == tokenDriver {
			entry = status.Registrations[i]
		}
		registrations = append(registrations, entry)
	}
	return registrations
}
