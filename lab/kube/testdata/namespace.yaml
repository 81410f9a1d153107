# A restricted namespace, an account with the rights that docs/kubernetes.md lists, and bystanders.
apiVersion: v1
kind: Namespace
metadata: {name: mq, labels: {pod-security.kubernetes.io/enforce: restricted}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: operator, namespace: mq}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: locktrial, namespace: mq}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, delete, get, list, watch]}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [create, delete, get, list, watch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [create, delete, get, list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: locktrial, namespace: mq}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: locktrial}
subjects: [{kind: ServiceAccount, name: operator, namespace: mq}]
---
# It looks like another run's job.
apiVersion: batch/v1
kind: Job
metadata:
  name: locktrial-bystander
  namespace: mq
  labels: &labels {app.kubernetes.io/name: locktrial, app.kubernetes.io/instance: locktrial-bystander}
spec:
  template:
    metadata: {labels: *labels}
    spec:
      restartPolicy: Never
      securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: idle
          image: localhost/busybox:local
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: single, namespace: mq}
spec: {accessModes: [ReadWriteOnce], storageClassName: none, resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: store, namespace: mq}
spec: {accessModes: [ReadWriteMany], storageClassName: store, resources: {requests: {storage: 1Gi}}}
