use_default_settings: true

search:
  # Without `json`, SearXNG answers knowq with 403.
  formats: [html, json]

server:
  # The limiter turns programs away. Only the stack's own containers can reach this server.
  limiter: false
