# Generated from services/scheduler/kubernetes/resources.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: recurringjobs.orrery.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: orrery.dev
  scope: Namespaced
  names:
    kind: RecurringJob
    plural: recurringjobs
    singular: recurringjob
    shortNames:
      - rj
    categories:
      - orrery
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Schedule
          type: string
          jsonPath: .spec.schedule
        - name: Zone
          type: string
          jsonPath: .spec.timeZone
        - name: State
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Active
          type: integer
          jsonPath: .status.activeJobs
        - name: Last
          type: date
          jsonPath: .status.lastScheduleTime
        - name: Next
          type: string
          jsonPath: .status.nextScheduleTime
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
          description: Makes a ScopeJob at each time of a schedule. Deleting it deletes those, and so cancels its runs.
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
                  maxLength: 50
            spec:
              type: object
              properties:
                schedule:
                  type: string
                  minLength: 1
                  maxLength: 256
                  description: Minute, hour, day, month and weekday, as in "30 2 * * *"; or @hourly, @daily and the like.
                timeZone:
                  description: An IANA name. A time that its clocks repeat runs once, and one that they skip runs as they jump.
                  type: string
                  minLength: 1
                  maxLength: 64
                  default: UTC
                timeParameters:
                  description: "Parameters of the script that get the scheduled time, each with its form, as in {day: localDate}. The forms are instant and previousInstant, in UTC, and localDate and localDateTime, in timeZone."
                  type: object
                  additionalProperties:
                    type: string
                    enum:
                      - instant
                      - previousInstant
                      - localDate
                      - localDateTime
                  maxProperties: 16
                concurrencyPolicy:
                  description: "While an earlier run is unfinished: Allow starts the next, Forbid holds it back, Replace cancels the earlier."
                  type: string
                  enum:
                    - Allow
                    - Forbid
                    - Replace
                  default: Allow
                suspend:
                  description: Starts no further run. Those that have started go on.
                  type: boolean
                  default: false
                startingDeadlineSeconds:
                  description: A run that cannot start this soon after its time is skipped.
                  type: integer
                  minimum: 1
                  maximum: 315360000
                catchUpLimit:
                  description: When several runs are overdue, this many of the latest start, oldest first. The others are skipped.
                  type: integer
                  minimum: 1
                  maximum: 100
                  default: 1
                successfulJobsHistoryLimit:
                  description: How many succeeded ScopeJobs it keeps.
                  type: integer
                  minimum: 0
                  maximum: 10000
                  default: 3
                failedJobsHistoryLimit:
                  description: How many failed or cancelled ScopeJobs it keeps.
                  type: integer
                  minimum: 0
                  maximum: 10000
                  default: 1
                jobTemplate:
                  type: object
                  properties:
                    metadata:
                      description: What each ScopeJob is given.
                      type: object
                      properties:
                        labels:
                          description: Its labels.
                          type: object
                          additionalProperties:
                            type: string
                        annotations:
                          description: Its annotations.
                          type: object
                          additionalProperties:
                            type: string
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
                      description: The spec of each ScopeJob.
                      x-kubernetes-validations:
                        - rule: has(self.script) != has(self.scriptFrom)
                          message: give either script or scriptFrom
                  required:
                    - spec
                  description: What each run is. A change holds from the next run.
              required:
                - schedule
                - jobTemplate
              description: What to run, and when.
              x-kubernetes-validations:
                - rule: "!has(self.timeParameters) || !has(self.jobTemplate.spec.parameters) || self.timeParameters.all(name, !(name in self.jobTemplate.spec.parameters))"
                  message: a parameter cannot be both in timeParameters and in jobTemplate.spec.parameters
            status:
              type: object
              properties:
                activeJobs:
                  description: Its unfinished ScopeJobs.
                  type: integer
                lastScheduleTime:
                  description: The scheduled time of the latest run.
                  type: string
                  format: date-time
                lastSuccessfulTime:
                  description: When a run last succeeded.
                  type: string
                  format: date-time
                lastSkippedTime:
                  description: The scheduled time of the latest run that was skipped.
                  type: string
                  format: date-time
                nextScheduleTime:
                  description: When the next run is due. It is past while that run is held back.
                  type: string
                  format: date-time
                started:
                  description: Spans of scheduled times that have had their runs, and get no other whatever the clock does.
                  maxItems: 8
                  type: array
                  items:
                    type: object
                    properties:
                      from:
                        type: string
                        format: date-time
                      to:
                        type: string
                        format: date-time
                    required:
                      - from
                      - to
                conditions:
                  description: Ready says whether it starts runs, and if not, why.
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
              description: What it has run.
