# Each replica confines itself and reads its own copy of the secret, so they share nothing.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stile-example
spec:
  replicas: 2
  selector:
    matchLabels:
      app: stile-example
  template:
    metadata:
      labels:
        app: stile-example
    spec:
      automountServiceAccountToken: false
      containers:
        - name: web
          # Push the image to your registry, and name it here. To run something else, set `args`: `command` would
          # replace the entrypoint, and stile with it.
          image: localhost/stile-example
          imagePullPolicy: IfNotPresent
          ports:
            - containerPort: 8080
          readinessProbe:
            tcpSocket:
              port: 8080
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: secrets
              mountPath: /run/secrets
              readOnly: true
      volumes:
        - name: secrets
          secret:
            secretName: stile-example
            optional: false
