# A group of three. Its settings and keys are Secrets that `holdfast init` writes: see
# docs/scaling.md. The members are fixed by those, so changing `replicas` adds none.
apiVersion: v1
kind: Service
metadata:
  name: holdfast
spec:
  clusterIP: None
  # Members must reach each other to become ready.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: holdfast}
  ports:
    - {name: holdfast, port: 7379}
    - {name: http, port: 9379}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: holdfast
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: holdfast}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: holdfast
spec:
  serviceName: holdfast
  replicas: 3
  # No member is ready alone. Updates still go one at a time, each waiting for /readyz.
  podManagementPolicy: Parallel
  minReadySeconds: 5
  selector:
    matchLabels: {app.kubernetes.io/name: holdfast}
  template:
    metadata:
      labels: {app.kubernetes.io/name: holdfast}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: holdfast}
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: topology.kubernetes.io/zone
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: holdfast}
      securityContext:
        runAsNonRoot: true
        runAsUser: 7379
        runAsGroup: 7379
        fsGroup: 7379
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      # One template must name every member's Secret. This passes on only the pod's own.
      initContainers:
        - name: settings
          image: holdfast:0.1.0
          command: [sh, -c, "install -m 400 /members/$(POD)/* /etc/holdfast"]
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/holdfast}
            - {name: holdfast-0, mountPath: /members/holdfast-0, readOnly: true}
            - {name: holdfast-1, mountPath: /members/holdfast-1, readOnly: true}
            - {name: holdfast-2, mountPath: /members/holdfast-2, readOnly: true}
      containers:
        - name: holdfast
          image: holdfast:0.1.0
          # The volume's top belongs to root, so the member makes a private directory below it.
          command: [holdfast-server, --config, /etc/holdfast/holdfast.conf,
                    --data, /var/lib/holdfast/data]
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            # With the memory and the volume below, as docs/sizing.md says.
            - {name: HOLDFAST_MAX_DATA, value: 1GB}
            # For the tool, under `kubectl exec`.
            - {name: HOLDFAST_SERVER, value: "$(POD).holdfast:7379"}
            - {name: HOLDFAST_SECRET_FILE, value: /etc/holdfast/secret}
            - {name: HOLDFAST_TLS_CA_FILE, value: /etc/holdfast/ca.crt}
          ports:
            - {name: holdfast, containerPort: 7379}
            - {name: http, containerPort: 9379}
          # /livez answers while the log is replayed, so no startup probe is needed.
          livenessProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          # No limit on CPU: a throttled member misses heartbeats.
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/holdfast}
            - {name: settings, mountPath: /etc/holdfast, readOnly: true}
      volumes:
        - {name: settings, emptyDir: {medium: Memory, sizeLimit: 1Mi}}
        - {name: holdfast-0, secret: {secretName: holdfast-0, defaultMode: 0440}}
        - {name: holdfast-1, secret: {secretName: holdfast-1, defaultMode: 0440}}
        - {name: holdfast-2, secret: {secretName: holdfast-2, defaultMode: 0440}}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 16Gi}
