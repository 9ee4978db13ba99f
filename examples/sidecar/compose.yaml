# The agent's network reaches only the proxy, and only the proxy has the API's key.
services:
  onrecord:
    build: ../..
    command: [rest]
    environment:
      ONRECORD_URL: ${API_URL:?the API's base URL}
      ONRECORD_HEADER: "Authorization: Bearer $${API_KEY}"
      API_KEY: ${API_KEY:?the API's key}
      ONRECORD_LISTEN: 0.0.0.0:8080
      ONRECORD_ALLOW_HOST: onrecord
      ONRECORD_SEATS: "true"
      ONRECORD_GUARD: auto
      ONRECORD_ADMIN: 0.0.0.0:9090
      ONRECORD_LOG_FORMAT: json
    volumes: [state:/var/lib/onrecord]
    networks: [sandbox, outside]
    read_only: true
    tmpfs: [/tmp]

  agent:
    image: ${AGENT_IMAGE:-curlimages/curl}
    command: [--silent, --retry, "5", --retry-connrefused, --header, "Authorization: Bearer ${SEAT:-}", "http://onrecord:8080/"]
    depends_on: [onrecord]
    networks: [sandbox]

networks:
  sandbox: {internal: true}
  outside: {}

volumes:
  state: {}
