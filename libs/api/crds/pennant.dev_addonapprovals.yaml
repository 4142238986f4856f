---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: addonapprovals.pennant.dev
spec:
  group: pennant.dev
  names:
    kind: AddOnApproval
    listKind: AddOnApprovalList
    plural: addonapprovals
    singular: addonapproval
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.revision
      name: Revision
      type: integer
    - jsonPath: .spec.attempt
      name: Attempt
      type: integer
    - jsonPath: .spec.waves
      name: Waves
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          AddOnApproval opens waves that have approval: Manual, for the add-on of the same
          name. It is a kind of its own so that approving is a right of its own.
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
            description: AddOnApprovalSpec counts only while both numbers are those
              in the AddOnRollout's status.
            properties:
              attempt:
                format: int64
                maximum: 1000000000
                minimum: 1
                type: integer
              revision:
                format: int64
                maximum: 1000000000
                minimum: 1
                type: integer
              waves:
                items:
                  maxLength: 63
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
            required:
            - attempt
            - revision
            - waves
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
