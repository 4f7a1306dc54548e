# Create this once the Job of shards.yaml has ended, well or not. It fails if the verdict is an error.
apiVersion: batch/v1
kind: Job
metadata:
  name: precigraph-collect
spec:
  backoffLimit: 2
  podFailurePolicy:
    rules:
      - action: FailJob # a verdict, or bad input
        onExitCodes:
          operator: In
          values: [1, 2]
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: collect
          image: precigraph # the very same build as the shards'
          command: [precigraph]
          args: [collect, /data/result, --threads=2]
          resources:
            requests: { cpu: 2, memory: 4Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
          volumeMounts:
            - { name: data, mountPath: /data }
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: dumps
