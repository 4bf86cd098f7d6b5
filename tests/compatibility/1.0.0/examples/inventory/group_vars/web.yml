---
guest_config__30_web:
  memory: 4G
  tags: [web]
  net0: {firewall: true}

guest_firewall:
  enable: true
  rules:  # the whole list, in order; what comes in and matches none is dropped
    - {type: in, action: ACCEPT, macro: Web}
    - {type: in, action: ACCEPT, macro: SSH, source: 192.0.2.0/24}
