# Generated from services/scheduler/kubernetes/resources.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: scopejobs.orrery.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: orrery.dev
  scope: Namespaced
  names:
    kind: ScopeJob
    plural: scopejobs
    singular: scopejob
    shortNames:
      - sj
    categories:
      - orrery
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Reason
          type: string
          jsonPath: .status.reason
        - name: VC
          type: string
          jsonPath: .spec.virtualCluster
        - name: Tokens
          type: integer
          jsonPath: .status.tokens
        - name: Vertices
          type: string
          jsonPath: .status.vertices
        - name: Priority
          type: integer
          jsonPath: .spec.priority
          priority: 1
        - name: Message
          type: string
          jsonPath: .status.message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: One run of a SCOPE, U-SQL or SQL script. Deleting it cancels the run.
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
                  description: Whose tokens, files and tables it uses. That must list the job's namespace.
                  type: string
                  maxLength: 40
                  pattern: ^[a-z0-9](?:[a-z0-9-]{0,38}[a-z0-9])?$
                  default: default
                language:
                  description: scope is SCOPE and U-SQL.
                  type: string
                  enum:
                    - scope
                    - sql
                  default: scope
                script:
                  description: The script's text.
                  type: string
                  minLength: 1
                  maxLength: 1048576
                scriptFrom:
                  description: Where the script is. It is read once, when the job is queued.
                  type: object
                  properties:
                    configMapKeyRef:
                      description: A key of a ConfigMap in the job's namespace.
                      type: object
                      properties:
                        name:
                          type: string
                          minLength: 1
                          maxLength: 253
                          description: The ConfigMap.
                        key:
                          type: string
                          minLength: 1
                          maxLength: 253
                          description: The key that holds the script.
                      required:
                        - name
                        - key
                    path:
                      description: A file in the virtual cluster's store.
                      type: string
                      minLength: 1
                      maxLength: 4096
                  x-kubernetes-validations:
                    - rule: has(self.configMapKeyRef) != has(self.path)
                      message: give either configMapKeyRef or path
                files:
                  description: "Modules and resources by name: each is text, or {path: FILE} in the store."
                  type: object
                  additionalProperties:
                    x-kubernetes-preserve-unknown-fields: true
                  maxProperties: 1000
                parameters:
                  description: Values for DECLARE EXTERNAL @name in SCOPE and :name in SQL. They are typed, and never pasted in as text.
                  type: object
                  additionalProperties:
                    type: string
                    maxLength: 65536
                  maxProperties: 256
                priority:
                  description: A higher one leaves the queue first. Equals go by arrival.
                  type: integer
                  minimum: -1000000
                  maximum: 1000000
                  default: 0
                tokens:
                  description: The most vertices that it runs at once. Unset, as many as its virtual cluster allows.
                  type: integer
                  minimum: 1
                  maximum: 100000
                timeoutSeconds:
                  description: It fails after running for this long. Unset, its virtual cluster decides.
                  type: integer
                  minimum: 1
                  maximum: 315360000
                partitions:
                  description: Cuts every scan and exchange this many ways, however small the data.
                  type: integer
                  minimum: 1
                  maximum: 10000
                ttlSecondsAfterFinished:
                  description: The ScopeJob is deleted this long after it ends. Unset, its virtual cluster decides.
                  type: integer
                  minimum: 0
                  maximum: 315360000
                key:
                  description: If a job with this key is unfinished or has succeeded in the virtual cluster, this one follows it and runs nothing.
                  type: string
                  minLength: 1
                  maxLength: 256
                mode:
                  description: A continuous job processes what is added to its input until it is cancelled. Its progress is kept under the ScopeJob's name. Unset is batch.
                  type: string
                  enum:
                    - batch
                    - continuous
                lookups:
                  description: "For a continuous job: paths and external tables that each step reads whole."
                  maxItems: 100
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 4096
                until:
                  description: A continuous job then processes what is there and ends. With closed it also writes all open windows, and ends for good.
                  type: string
                  enum:
                    - drained
                    - closed
                cancel:
                  description: Set it to stop the job. It is the only field that may change.
                  type: boolean
                  default: false
              description: What to run, and on what terms.
              x-kubernetes-validations:
                - rule: has(self.script) != has(self.scriptFrom)
                  message: give either script or scriptFrom
                - rule: "has(self.virtualCluster) ? has(oldSelf.virtualCluster) && self.virtualCluster == oldSelf.virtualCluster : !has(oldSelf.virtualCluster)"
                  message: "virtualCluster cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.language) ? has(oldSelf.language) && self.language == oldSelf.language : !has(oldSelf.language)"
                  message: "language cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.script) ? has(oldSelf.script) && self.script == oldSelf.script : !has(oldSelf.script)"
                  message: "script cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.scriptFrom) ? has(oldSelf.scriptFrom) && self.scriptFrom == oldSelf.scriptFrom : !has(oldSelf.scriptFrom)"
                  message: "scriptFrom cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.parameters) ? has(oldSelf.parameters) && self.parameters == oldSelf.parameters : !has(oldSelf.parameters)"
                  message: "parameters cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.priority) ? has(oldSelf.priority) && self.priority == oldSelf.priority : !has(oldSelf.priority)"
                  message: "priority cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.tokens) ? has(oldSelf.tokens) && self.tokens == oldSelf.tokens : !has(oldSelf.tokens)"
                  message: "tokens cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.timeoutSeconds) ? has(oldSelf.timeoutSeconds) && self.timeoutSeconds == oldSelf.timeoutSeconds : !has(oldSelf.timeoutSeconds)"
                  message: "timeoutSeconds cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.partitions) ? has(oldSelf.partitions) && self.partitions == oldSelf.partitions : !has(oldSelf.partitions)"
                  message: "partitions cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.ttlSecondsAfterFinished) ? has(oldSelf.ttlSecondsAfterFinished) && self.ttlSecondsAfterFinished == oldSelf.ttlSecondsAfterFinished : !has(oldSelf.ttlSecondsAfterFinished)"
                  message: "ttlSecondsAfterFinished cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.key) ? has(oldSelf.key) && self.key == oldSelf.key : !has(oldSelf.key)"
                  message: "key cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.mode) ? has(oldSelf.mode) && self.mode == oldSelf.mode : !has(oldSelf.mode)"
                  message: "mode cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.lookups) ? has(oldSelf.lookups) && self.lookups == oldSelf.lookups : !has(oldSelf.lookups)"
                  message: "lookups cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.until) ? has(oldSelf.until) && self.until == oldSelf.until : !has(oldSelf.until)"
                  message: "until cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: self.cancel || !oldSelf.cancel
                  message: a cancellation cannot be undone
                - rule: has(self.mode) && self.mode == 'continuous' || !has(self.lookups) && !has(self.until)
                  message: "lookups and until need mode: continuous"
            status:
              type: object
              properties:
                phase:
                  description: A job is Compiling from when it has a token until it has a plan.
                  type: string
                  enum:
                    - Queued
                    - Compiling
                    - Running
                    - Succeeded
                    - Failed
                    - Cancelled
                reason:
                  description: In one word, why it waits or how it ended.
                  type: string
                message:
                  description: The same in a sentence, with the script's line where that is at fault.
                  type: string
                deadline:
                  description: When it fails if it is still waiting, or still running.
                  type: string
                  format: date-time
                jobId:
                  description: Its id for `orrery job show` and `orrery job logs`.
                  type: string
                startTime:
                  description: When it left the queue.
                  type: string
                  format: date-time
                completionTime:
                  description: When it ended.
                  type: string
                  format: date-time
                tokens:
                  description: How many it has now.
                  type: integer
                vertices:
                  description: Finished and all vertices of the statement that is running.
                  type: string
                outputs:
                  description: The first ten files that it wrote.
                  type: array
                  items:
                    type: string
                steps:
                  description: "Of a continuous job: how many it has committed under its name."
                  type: integer
                rows:
                  description: "Of a continuous job: how many it has written."
                  type: integer
                lateRows:
                  description: "Of a continuous job: how many came after their window was written."
                  type: integer
                watermark:
                  description: "Of a continuous job: the windows that end by this time are written."
                  type: string
                conditions:
                  description: Admitted, and at the end Complete or Failed. A cancelled job has Failed.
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
              description: How far it has got.
