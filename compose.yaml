services:
  vidence:
    build: .
    init: true  # reaps the detached workers
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    restart: unless-stopped
    ports: ["127.0.0.1:8765:8765"]
    environment:
      VIDENCE_HTTP_TOKEN: ${VIDENCE_HTTP_TOKEN:?Set it to a long random string}
      VIDENCE_ROOTS: /videos
    tmpfs: [/tmp]
    volumes:
      - data:/data
      - ${VIDEOS:-./videos}:/videos:ro

volumes:
  data:
