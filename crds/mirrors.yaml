# Generated from services/scheduler/kubernetes/resources.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mirrors.orrery.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: orrery.dev
  scope: Namespaced
  names:
    kind: Mirror
    plural: mirrors
    singular: mirror
    shortNames:
      - mir
    categories:
      - orrery
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Source
          type: string
          jsonPath: .spec.source
        - name: State
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Lag
          type: integer
          jsonPath: .status.lagSeconds
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: Keeps a read-only copy of another cluster's folder or database in this one. Deleting it keeps the copy.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 63
            spec:
              type: object
              properties:
                virtualCluster:
                  description: The one that gets the copy. It must list this namespace.
                  type: string
                  minLength: 1
                  maxLength: 40
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: virtualCluster cannot change
                  default: default
                source:
                  type: string
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  description: One of that virtual cluster's mirrorSources.
                folder:
                  description: The source's folder to copy.
                  type: string
                  minLength: 1
                  maxLength: 4096
                into:
                  description: Where the folder's copy lies. Unset, at the same path.
                  type: string
                  minLength: 1
                  maxLength: 4096
                database:
                  description: The source's database to copy, in the same commits as the folder.
                  type: string
                  minLength: 1
                  maxLength: 1024
                all:
                  description: Copies every file and database, in place of one folder and one database.
                  type: boolean
                bytesPerSecond:
                  description: The most that it sends, such as 20Mi. At least 64Ki. Unset, there is no limit.
                  x-kubernetes-int-or-string: true
                  pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|M|G|T|P|Ki|Mi|Gi|Ti|Pi)?$
                intervalSeconds:
                  description: How often it looks for changes.
                  type: integer
                  minimum: 1
                  maximum: 86400
                  default: 1
                suspend:
                  description: Copies nothing for now. The copy stays as it is, and read-only.
                  type: boolean
                  default: false
              required:
                - source
              description: What to copy, and from where.
            status:
              type: object
              properties:
                mirror:
                  description: Its name for `orrery mirror list` and `orrery mirror stop`.
                  type: string
                lagSeconds:
                  description: The time since asOf, or since it began if it has not committed yet.
                  type: integer
                asOf:
                  description: When the source is last known to have held what the copy shows.
                  type: string
                  format: date-time
                commits:
                  description: How many moments of the source it has shown.
                  type: integer
                receivedBytes:
                  description: All that it has brought over.
                  type: integer
                conditions:
                  description: Ready says whether it has a copy and follows the source, and if not, why.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
              description: How far it has come, as of a few seconds ago.
