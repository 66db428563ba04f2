# Each pod is one of the hub's hosts, and keeps its name and its home folder when it restarts. For more of them:
#
#   kubectl --namespace agents scale statefulset forge-worker --replicas 5
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: forge-worker
  namespace: agents
  labels:
    app: forge-worker
spec:
  # There is no `replicas`, so it starts with one, and applying this again does not undo a scaling.
  podManagementPolicy: Parallel
  # Replacing a pod ends its agents, so a change reaches a pod only when you delete that pod.
  updateStrategy:
    type: OnDelete
  # No such Service is needed, since nothing connects to a pod. Older clusters require the field.
  serviceName: forge-worker
  selector:
    matchLabels:
      app: forge-worker
  template:
    metadata:
      labels:
        app: forge-worker
    spec:
      # Agents run commands, and have no business with the cluster.
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Or each start would open every file to the group, and ssh would refuse its keys.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: worker
          # Build deploy/Containerfile, push it to your registry, and name it here.
          image: registry.example/forge-worker:latest
          env:
            # The addresses to clone into ~/code, with spaces between them.
            - name: REPOSITORIES
              value: ""
          envFrom:
            # See keys.yaml.example.
            - secretRef:
                name: forge-worker-keys
                optional: true
          resources:
            requests:
              cpu: 500m
              memory: 1Gi
            limits:
              memory: 4Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: home
              mountPath: /home/agent
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: home
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
