---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: credentialrequests.identity.pennant.dev
spec:
  group: identity.pennant.dev
  names:
    kind: CredentialRequest
    listKind: CredentialRequestList
    plural: credentialrequests
    singular: credentialrequest
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cluster
      name: Cluster
      type: string
    - jsonPath: .spec.serial
      name: Serial
      type: integer
    - jsonPath: .status.refusal
      name: Refusal
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          CredentialRequest is where a cluster asks for hub credentials and cluster-register
          answers. Each cluster has one in its hub namespace, named after the UID of its
          ServiceAccount. A cluster that joins makes one in cluster-register's namespace.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is absent until the cluster first asks.
            properties:
              cluster:
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              clusterID:
                description: ClusterID is the UID of the cluster's kube-system namespace.
                pattern: ^[-0-9a-zA-Z]{1,64}$
                type: string
              identityKey:
                description: IdentityKey is the cluster's lasting key. It signs every
                  request but that to join.
                maxLength: 44
                pattern: ^[A-Za-z0-9+/]{43}=$
                type: string
              joinToken:
                description: JoinToken names the token whose key has signed a request
                  to join.
                maxLength: 253
                type: string
              sealingKey:
                description: SealingKey is new for each request. The answer is encrypted
                  to it.
                maxLength: 44
                pattern: ^[A-Za-z0-9+/]{43}=$
                type: string
              serial:
                description: Serial rises with each request. One that does not rise
                  shows a second holder.
                format: int64
                maximum: 9007199254740991
                minimum: 1
                type: integer
              signature:
                description: |-
                  Signature covers the fields above, and the object's name. It is base64, but kept
                  as text: one that could not be decoded would fail every list of the kind.
                maxLength: 88
                type: string
            required:
            - cluster
            - clusterID
            - identityKey
            - sealingKey
            - serial
            - signature
            type: object
          status:
            description: Answer is cluster-register's answer to the request in the
              spec.
            properties:
              credentials:
                items:
                  description: Credential is a ServiceAccount token that only its
                    requester can read.
                  properties:
                    account:
                      description: Account is the UID of the ServiceAccount.
                      type: string
                    addOn:
                      type: string
                    expires:
                      description: Expires is absent for a token that does not expire.
                      format: date-time
                      type: string
                    purpose:
                      description: Purpose says what a credential is for.
                      enum:
                      - Join
                      - Courier
                      - Recovery
                      - Agents
                      - AddOn
                      type: string
                    sealed:
                      description: Sealed is the token, encrypted.
                      format: byte
                      type: string
                  required:
                  - account
                  - purpose
                  - sealed
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              identity:
                description: Identity is the UID of the cluster's ServiceAccount.
                type: string
              refusal:
                description: Refusal says why there are no credentials.
                type: string
              sealingKey:
                description: SealingKey is that of the request which this answers.
                maxLength: 44
                pattern: ^[A-Za-z0-9+/]{43}=$
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
