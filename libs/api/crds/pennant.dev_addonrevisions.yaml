---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: addonrevisions.pennant.dev
spec:
  group: pennant.dev
  names:
    kind: AddOnRevision
    listKind: AddOnRevisionList
    plural: addonrevisions
    singular: addonrevision
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .spec.problem
      name: Problem
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          AddOnRevision is a copy of all that decides an add-on's rendering fleet-wide.
          addon-deploy records one for each change to an add-on that has an AddOnRollout.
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
            description: AddOnRevisionSpec is the content of a revision. No value
              from a Secret is in it.
            properties:
              addon:
                type: string
              changes:
                description: Changes say, for people, how it differs from the revision
                  that was good when it was made.
                items:
                  type: string
                type: array
              configs:
                items:
                  description: PinnedConfig is a config as it was when a revision
                    was recorded.
                  properties:
                    archive:
                      description: Archive names the Secret with a chart's archive,
                        in addon-deploy's namespace.
                      type: string
                    group:
                      type: string
                    hash:
                      description: Hash is OCM's hash of the config.
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    object:
                      description: Object is the config, without its status.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    resource:
                      type: string
                    values:
                      description: Values are the Secrets and ConfigMaps that a chart
                        takes values from.
                      items:
                        description: PinnedValues names the copy of a Secret or ConfigMap
                          of values.
                        properties:
                          copy:
                            description: |-
                              Copy is an immutable object of the same kind and namespace. It is unset for
                              optional values that did not exist.
                            type: string
                          kind:
                            type: string
                          name:
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      type: array
                  required:
                  - hash
                  - name
                  - object
                  - resource
                  type: object
                type: array
              definition:
                description: Definition holds those parts of the ClusterManagementAddOn
                  that choose configs.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              digest:
                description: Digest is equal for two revisions with the same content.
                type: string
              number:
                description: Number counts from 1.
                format: int64
                minimum: 1
                type: integer
              problem:
                description: Problem says why it could not be copied. No cluster is
                  then given it.
                type: string
              version:
                description: 'Version is for people: a chart''s version, or a template''s
                  first image.'
                type: string
            required:
            - addon
            - digest
            - number
            type: object
            x-kubernetes-map-type: atomic
            x-kubernetes-validations:
            - message: a revision cannot be changed
              rule: self == oldSelf
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
