# One comparison as an indexed Job. Set the image, the claim and the paths here and in collect.yaml.
apiVersion: batch/v1
kind: Job
metadata:
  name: precigraph-shards
spec:
  completionMode: Indexed
  completions: 16 # the N of --shard below
  parallelism: 16
  backoffLimitPerIndex: 2
  podFailurePolicy:
    rules:
      - action: Ignore # an eviction does not use up a retry
        onPodConditions:
          - type: DisruptionTarget
      - action: FailIndex # bad input would only fail again
        onExitCodes:
          operator: In
          values: [2]
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: shard
          image: precigraph
          command: [precigraph]
          args:
            - compare
            - /data/target
            - /data/golden
            - --output=/data/result
            - --shard=$(SHARD)/16
            - --threads=2
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          resources:
            requests: { cpu: 2, memory: 2Gi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
          volumeMounts:
            - { name: data, mountPath: /data }
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: dumps # ReadWriteMany
