# The example shop, over the group of holdfast.yaml. See docs/scaling.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
data:
  MEMBERS: holdfast-0.holdfast:7379,holdfast-1.holdfast:7379,holdfast-2.holdfast:7379
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: shop
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
---
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  selector: {app.kubernetes.io/name: shop}
  ports:
    - {name: http, port: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  # No `replicas`: the autoscaler owns it.
  selector:
    matchLabels: {app.kubernetes.io/name: shop}
  template:
    metadata:
      labels: {app.kubernetes.io/name: shop}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: shop
          image: holdfast-shop:0.1.0
          command: [shop, --name, $(POD), --listen, "0.0.0.0:8080", --store, $(STORE),
                    --recommender, "shop-recommender:8080"]
          envFrom:
            - configMapRef: {name: shop}
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: PASSWORD
              valueFrom: {secretKeyRef: {name: shop, key: password}}
            - name: STORE
              value: holdfasts://shop:$(PASSWORD)@$(MEMBERS)?tls_ca_file=/etc/shop/ca.crt
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          # Requests still come until every node has heard that the pod is going.
          lifecycle:
            preStop: {exec: {command: [sleep, "5"]}}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: authority, mountPath: /etc/shop, readOnly: true}
      volumes:
        - name: authority
          secret: {secretName: shop, items: [{key: ca.crt, path: ca.crt}]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop-worker
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: shop-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: shop-worker}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: shop-worker
          image: holdfast-shop:0.1.0
          command: [shop-worker, --store, $(STORE)]
          envFrom:
            - configMapRef: {name: shop}
          env:
            - name: PASSWORD
              valueFrom: {secretKeyRef: {name: shop, key: password}}
            - name: STORE
              value: holdfasts://shop:$(PASSWORD)@$(MEMBERS)?tls_ca_file=/etc/shop/ca.crt
          resources:
            requests: {cpu: 50m, memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: authority, mountPath: /etc/shop, readOnly: true}
      volumes:
        - name: authority
          secret: {secretName: shop, items: [{key: ca.crt, path: ca.crt}]}
---
apiVersion: v1
kind: Service
metadata:
  name: shop-recommender
spec:
  selector: {app.kubernetes.io/name: shop-recommender}
  ports:
    - {name: http, port: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop-recommender
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: shop-recommender}
  template:
    metadata:
      labels: {app.kubernetes.io/name: shop-recommender}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: shop-recommender
          image: holdfast-shop:0.1.0
          command: [shop-recommender, --listen, "0.0.0.0:8080"]
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            tcpSocket: {port: http}
          resources:
            requests: {cpu: 50m, memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
