# A restricted namespace, with claims on the NFS server of the lab.
apiVersion: v1
kind: Namespace
metadata: {name: mq, labels: {pod-security.kubernetes.io/enforce: restricted}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: nfs42}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteMany]
  mountOptions: [vers=4.2]
  nfs: {server: 192.0.2.10, path: /srv/nfs}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: nfs42, namespace: mq}
spec: {accessModes: [ReadWriteMany], volumeName: nfs42, resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: nfs3-nolock}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteMany]
  mountOptions: [vers=3, nolock]
  nfs: {server: 192.0.2.10, path: /srv/nfs}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: nfs3-nolock, namespace: mq}
spec: {accessModes: [ReadWriteMany], volumeName: nfs3-nolock, resources: {requests: {storage: 1Gi}}}
---
# Each node has mounted this share by itself.
apiVersion: v1
kind: PersistentVolume
metadata: {name: scratch}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteMany]
  hostPath: {path: /mnt/scratch}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: scratch, namespace: mq}
spec: {accessModes: [ReadWriteMany], volumeName: scratch, resources: {requests: {storage: 1Gi}}}
