---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: chartreleases.pennant.dev
spec:
  group: pennant.dev
  names:
    kind: ChartRelease
    listKind: ChartReleaseList
    plural: chartreleases
    singular: chartrelease
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.namespace
      name: Namespace
      type: string
    - jsonPath: .spec.chart.name
      name: Chart
      type: string
    - jsonPath: .spec.chart.version
      name: Version
      type: string
    - jsonPath: .status.revision
      name: Revision
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Available")].status
      name: Available
      type: string
    - jsonPath: .status.conditions[?(@.type=="Progressing")].reason
      name: Progress
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ChartRelease asks chart-release to run a Helm chart on the cluster where the object
          is. addon-deploy sends one, named as the add-on, for an AddOnChart that is rendered
          on the cluster. Whoever can write one is an administrator of the cluster.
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
            description: ChartReleaseSpec is an AddOnChart, resolved for one cluster.
            properties:
              apiVersions:
                items:
                  type: string
                type: array
              chart:
                description: StoredChart locates a chart's archive on the hub.
                properties:
                  digest:
                    description: Digest is what the archive is checked against.
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
                  name:
                    description: Name and Version are from its Chart.yaml.
                    type: string
                  secret:
                    type: string
                  version:
                    type: string
                required:
                - digest
                - secret
                type: object
              configured:
                description: |-
                  Configured names the values, with dots, that only an AddOnDeploymentConfig sets. The
                  chart's schema need not know them.
                items:
                  type: string
                type: array
              deleteKinds:
                items:
                  type: string
                type: array
              handover:
                description: |-
                  Handover is set while the add-on moves between the two ways of rendering. A
                  ChartRelease that is deleted meanwhile leaves its objects.
                properties:
                  id:
                    description: ID tells this move from earlier ones, which used
                      the same Secret.
                    type: string
                  secret:
                    description: |-
                      Secret is on the hub. Through it, the side that gives the release up passes what
                      the chart has generated.
                    type: string
                  to:
                    description: RenderOn says where a chart is rendered.
                    enum:
                    - Hub
                    - Cluster
                    type: string
                required:
                - id
                - secret
                - to
                type: object
              hubNamespace:
                description: HubNamespace holds the Secrets that Chart, ValuesSecret
                  and Handover name.
                type: string
              manifestConfigs:
                description: ManifestConfigs give objects an update strategy. Their
                  other settings are unused.
                items:
                  description: ManifestConfigOption represents the configurations
                    of a manifest defined in workload field.
                  properties:
                    conditionRules:
                      description: ConditionRules defines how to set manifestwork
                        conditions for a specific manifest.
                      items:
                        properties:
                          celExpressions:
                            description: |-
                              CelExpressions defines the CEL expressions to be evaluated for the condition.
                              Final result is the logical AND of all expressions.
                            items:
                              type: string
                            type: array
                          condition:
                            description: |-
                              Condition is the type of condition that is set based on this rule.
                              Any condition is supported, but certain special conditions can be used to
                              to control higher level behaviors of the manifestwork.
                              If the condition is Complete, the manifest will no longer be updated once completed.
                            type: string
                          message:
                            description: Message is set on the condition created for
                              this rule
                            type: string
                          messageExpression:
                            description: |-
                              MessageExpression uses a CEL expression to generate a message for the condition
                              Will override message if both are set and messageExpression returns a non-empty string.
                              Variables:
                              - object: The current instance of the manifest
                              - result: Boolean result of the CEL expressions
                            type: string
                          type:
                            description: |-
                              Type defines how a manifest should be evaluated for a condition.
                              It can be CEL, or WellKnownConditions.
                              If the type is CEL, user should specify the celExpressions field
                              If the type is WellKnownConditions, certain common types in k8s.io/api will be considered
                              completed as defined by hardcoded rules.
                            enum:
                            - WellKnownConditions
                            - CEL
                            type: string
                        required:
                        - condition
                        - type
                        type: object
                        x-kubernetes-validations:
                        - message: Condition is required for CEL rules
                          rule: self.type != 'CEL' || self.condition != ""
                      type: array
                      x-kubernetes-list-map-keys:
                      - condition
                      x-kubernetes-list-type: map
                    feedbackRules:
                      description: |-
                        FeedbackRules defines what resource status field should be returned. If it is not set or empty,
                        no feedback rules will be honored.
                      items:
                        properties:
                          jsonPaths:
                            description: JsonPaths defines the json path under status
                              field to be synced.
                            items:
                              properties:
                                name:
                                  description: Name represents the alias name for
                                    this field
                                  type: string
                                path:
                                  description: |-
                                    Path represents the json path of the field under status.
                                    The path must point to a field with single value in the type of integer, bool or string.
                                    If the path points to a non-existing field, no value will be returned.
                                    If the path points to a structure, map or slice, no value will be returned and the status conddition
                                    of StatusFeedBackSynced will be set as false.
                                    Ref to https://kubernetes.io/docs/reference/kubectl/jsonpath/ on how to write a jsonPath.
                                  type: string
                                version:
                                  description: |-
                                    Version is the version of the Kubernetes resource.
                                    If it is not specified, the resource with the semantically latest version is
                                    used to resolve the path.
                                  type: string
                              required:
                              - name
                              - path
                              type: object
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          type:
                            description: |-
                              Type defines the option of how status can be returned.
                              It can be jsonPaths or wellKnownStatus.
                              If the type is JSONPaths, user should specify the jsonPaths field
                              If the type is WellKnownStatus, certain common fields of status defined by a rule only
                              for types in in k8s.io/api and open-cluster-management/api will be reported,
                              If these status fields do not exist, no values will be reported.
                            enum:
                            - WellKnownStatus
                            - JSONPaths
                            type: string
                        required:
                        - type
                        type: object
                      type: array
                    feedbackScrapeType:
                      default: Poll
                      description: FeedbackScrapeType represents the way to monitor
                        resource, it could be Poll or Watch
                      enum:
                      - Poll
                      - Watch
                      type: string
                    resourceIdentifier:
                      description: |-
                        ResourceIdentifier represents the group, resource, name and namespace of a resoure.
                        iff this refers to a resource not created by this manifest work, the related rules will not be executed.
                      properties:
                        group:
                          description: |-
                            Group is the API Group of the Kubernetes resource,
                            empty string indicates it is in core group.
                          type: string
                        name:
                          description: Name is the name of the Kubernetes resource.
                          type: string
                        namespace:
                          description: |-
                            Name is the namespace of the Kubernetes resource, empty string indicates
                            it is a cluster scoped resource.
                          type: string
                        resource:
                          description: Resource is the resource name of the Kubernetes
                            resource.
                          type: string
                      required:
                      - name
                      - resource
                      type: object
                    updateStrategy:
                      description: |-
                        UpdateStrategy defines the strategy to update this manifest. UpdateStrategy is Update
                        if it is not set.
                      properties:
                        serverSideApply:
                          description: |-
                            serverSideApply defines the configuration for server side apply. It is honored only when the
                            type of the updateStrategy is ServerSideApply
                          properties:
                            fieldManager:
                              default: work-agent
                              description: |-
                                FieldManager is the manager to apply the resource. It is work-agent by default, but can be other name with work-agent
                                as the prefix.
                              pattern: ^work-agent
                              type: string
                            force:
                              description: Force represents to force apply the manifest.
                              type: boolean
                            ignoreFields:
                              description: IgnoreFields defines a list of json paths
                                in the resource that will not be updated on the spoke.
                              items:
                                properties:
                                  condition:
                                    default: OnSpokePresent
                                    description: |-
                                      Condition defines the condition that the fields should be ignored when apply the resource.
                                      Fields are ignored when condition is met, otherwise no fields are ignored in the apply operation.
                                    enum:
                                    - OnSpokePresent
                                    - OnSpokeChange
                                    type: string
                                  jqPathExpressions:
                                    description: |-
                                      JQPathExpressions defines the list of jq path expressions in the resource to be ignored.
                                      jq expressions provide powerful querying capabilities including array filtering,
                                      conditional selection, and complex transformations.
                                      Reference: https://stedolan.github.io/jq/manual/
                                    items:
                                      type: string
                                    type: array
                                  jsonPaths:
                                    description: |-
                                      JSONPaths defines the list of json path in the resource to be ignored.
                                      Uses Kubernetes JSONPath syntax.
                                    items:
                                      type: string
                                    type: array
                                  jsonPointers:
                                    description: |-
                                      JSONPointers defines the list of JSON Pointers (RFC 6901) in the resource to be ignored.
                                      JSON Pointers provide precise field targeting using a string syntax like "/spec/replicas".
                                      Special characters in keys must be escaped: '~' becomes '~0' and '/' becomes '~1'.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - condition
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - condition
                              x-kubernetes-list-type: map
                          type: object
                        type:
                          default: Update
                          description: |-
                            type defines the strategy to update this manifest, default value is Update.
                            Update type means to update resource by an update call.
                            CreateOnly type means do not update resource based on current manifest.
                            ServerSideApply type means to update resource using server side apply with work-controller as the field manager.
                            If there is conflict, the related Applied condition of manifest will be in the status of False with the
                            reason of ApplyConflict.
                            ReadOnly type means the agent will only check the existence of the resource based on its metadata,
                            statusFeedBackRules can still be used to get feedbackResults.
                          enum:
                          - Update
                          - CreateOnly
                          - ServerSideApply
                          - ReadOnly
                          type: string
                      required:
                      - type
                      type: object
                  required:
                  - resourceIdentifier
                  type: object
                type: array
              namespace:
                description: Namespace is the release's. It is created if it is missing.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              patches:
                items:
                  description: Patch changes rendered objects, as one of Kustomize's
                    does.
                  properties:
                    patch:
                      description: Patch is a strategic merge patch or a list of JSON
                        6902 operations, in YAML or JSON.
                      maxLength: 65536
                      minLength: 1
                      type: string
                    target:
                      description: Target selects the objects. It is an error if it
                        selects none.
                      properties:
                        annotationSelector:
                          type: string
                        group:
                          type: string
                        kind:
                          type: string
                        labelSelector:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        version:
                          type: string
                      type: object
                  required:
                  - patch
                  - target
                  type: object
                type: array
              pods:
                description: Pods, and then Patches, change the objects that the chart
                  gives.
                properties:
                  mirrors:
                    items:
                      description: ImageMirror describes how to mirror images from
                        a source
                      properties:
                        mirror:
                          description: Mirror is the mirrored registry of the Source.
                            Will be ignored if Mirror is empty.
                          type: string
                        source:
                          description: Source is the source registry. All image registries
                            will be replaced by Mirror if Source is empty.
                          type: string
                      required:
                      - mirror
                      type: object
                    type: array
                  placement:
                    description: NodePlacement describes node scheduling configuration
                      for the pods.
                    properties:
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: |-
                          NodeSelector defines which Nodes the Pods are scheduled on.
                          If the selector is an empty list, it will match all nodes.
                          The default is an empty list.
                        type: object
                      tolerations:
                        description: |-
                          Tolerations is attached by pods to tolerate any taint that matches
                          the triple <key,value,effect> using the matching operator <operator>.
                          If the tolerations is an empty list, it will tolerate nothing.
                          The default is an empty list.
                        items:
                          description: |-
                            The pod this Toleration is attached to tolerates any taint that matches
                            the triple <key,value,effect> using the matching operator <operator>.
                          properties:
                            effect:
                              description: |-
                                Effect indicates the taint effect to match. Empty means match all taint effects.
                                When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                              type: string
                            key:
                              description: |-
                                Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                              type: string
                            operator:
                              description: |-
                                Operator represents a key's relationship to the value.
                                Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                Exists is equivalent to wildcard for value, so that a pod can
                                tolerate all taints of a particular category.
                                Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                              type: string
                            tolerationSeconds:
                              description: |-
                                TolerationSeconds represents the period of time the toleration (which must be
                                of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                it is not set, which means tolerate the taint forever (do not evict). Zero and
                                negative values will be treated as 0 (evict immediately) by the system.
                              format: int64
                              type: integer
                            value:
                              description: |-
                                Value is the taint value the toleration matches to.
                                If the operator is Exists, the value should be empty, otherwise just a regular string.
                              type: string
                          type: object
                        type: array
                    type: object
                type: object
              recreate:
                description: Recreate allows deleting an object to change an immutable
                  field.
                type: boolean
              releaseName:
                maxLength: 53
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              requires:
                description: |-
                  Requires names features that chart-release must have. One that lacks any changes
                  nothing, and says so.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: set
              retry:
                description: Retry runs a failed hook again each time that it changes.
                type: string
              serviceAccountName:
                description: These are as in an AddOnChart.
                type: string
              skipDeleteHooks:
                description: SkipDeleteHooks lets the release go without its pre-delete
                  and post-delete hooks.
                type: boolean
              skipHooks:
                items:
                  type: string
                type: array
              stripCRDDescriptions:
                type: boolean
              takeOver:
                description: |-
                  TakeOver allows upgrading a Helm release, and taking objects, that the add-on
                  did not create.
                type: boolean
              values:
                description: Values is a JSON object. It is text, as an API server
                  drops the nulls of an object.
                type: string
              valuesSecret:
                description: ValuesSecret holds all of the values instead, if any
                  comes from a Secret or they are large.
                properties:
                  name:
                    type: string
                  plain:
                    description: Plain says that none of them comes from a Secret,
                      so that errors may quote them.
                    type: boolean
                  version:
                    description: Version changes with the values, and reveals nothing
                      of them.
                    type: string
                required:
                - name
                - version
                type: object
            required:
            - chart
            - hubNamespace
            - namespace
            - releaseName
            type: object
          status:
            description: ChartReleaseStatus is what chart-release reports.
            properties:
              conditions:
                description: Conditions are Available, Degraded, Progressing and Warning.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                format: int64
                type: integer
              revision:
                description: Revision is Helm's number for the latest revision.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
