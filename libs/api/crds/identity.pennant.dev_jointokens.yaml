---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: jointokens.identity.pennant.dev
spec:
  group: identity.pennant.dev
  names:
    kind: JoinToken
    listKind: JoinTokenList
    plural: jointokens
    singular: jointoken
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.expires
      name: Expires
      type: string
    - jsonPath: .spec.uses
      name: Uses
      type: integer
    - jsonPath: .spec.accept
      name: Accept
      type: boolean
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          JoinToken is the hub's record of a token that "kubectl pennant token create" made.
          It does not hold the token. Deleting it revokes the token.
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
            description: JoinTokenSpec says what a token's holder may do.
            properties:
              accept:
                description: Accept spares a cluster the wait for "kubectl pennant
                  accept".
                type: boolean
              cluster:
                description: |-
                  Cluster is the only name that the token can claim. That name may have been
                  prepared or used before, as long as no cluster holds its identity.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              labels:
                additionalProperties:
                  type: string
                description: Labels are given to each cluster that joins.
                maxProperties: 64
                type: object
              lifetimeSeconds:
                description: LifetimeSeconds counts from the token's creation.
                format: int64
                maximum: 2592000
                minimum: 1
                type: integer
              sealingKey:
                description: SealingKey is what status.credential is encrypted to.
                maxLength: 44
                pattern: ^[A-Za-z0-9+/]{43}=$
                type: string
              signingKey:
                description: SigningKey is the public half of the key in the token,
                  which signs its requests.
                maxLength: 44
                pattern: ^[A-Za-z0-9+/]{43}=$
                type: string
              uses:
                description: Uses is how many clusters may join with the token.
                format: int32
                maximum: 1000
                minimum: 1
                type: integer
            required:
            - lifetimeSeconds
            - sealingKey
            - signingKey
            - uses
            type: object
            x-kubernetes-validations:
            - message: 'a join token cannot be changed: create another'
              rule: self == oldSelf
            - message: a token for one cluster has one use
              rule: '!has(self.cluster) || self.uses == 1'
          status:
            description: JoinTokenStatus says until when a token works, and who has
              used it.
            properties:
              credential:
                description: Credential lets the token's holder make those requests.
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
              expires:
                description: Expires is sooner than was asked for if the hub limits
                  the life of tokens.
                format: date-time
                type: string
              namespace:
                description: Namespace is where the token's holder makes its requests.
                type: string
              used:
                items:
                  description: Use is one cluster's use of a token.
                  properties:
                    admitted:
                      description: Admitted is false while the use is only set aside
                        for the cluster.
                      type: boolean
                    cluster:
                      type: string
                    identityKey:
                      description: PublicKey is an Ed25519 or X25519 key, in base64.
                      maxLength: 44
                      pattern: ^[A-Za-z0-9+/]{43}=$
                      type: string
                    sealingKey:
                      description: |-
                        SealingKey is the only one to which the cluster's first credential is sealed, so
                        that another holder of the token gains nothing by repeating its request.
                      maxLength: 44
                      pattern: ^[A-Za-z0-9+/]{43}=$
                      type: string
                  required:
                  - cluster
                  - identityKey
                  - sealingKey
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - cluster
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
