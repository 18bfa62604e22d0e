services:
  web:
    image: localhost/stile-example
    build:
      context: .
      dockerfile: Containerfile
    ports:
      - "127.0.0.1:8080:8080"
    secrets:
      - api_token
    read_only: true
    security_opt:
      - no-new-privileges
    cap_drop:
      - ALL
    # stile reads the secret, whoever owns the file, and becomes the policy's user. The service keeps no capability.
    cap_add:
      - DAC_OVERRIDE
      - SETGID
      - SETUID

secrets:
  api_token:
    file: ./api_token
