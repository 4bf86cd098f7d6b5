---
guest_config__30_web:
  memory: 4G
  tags: [web]
