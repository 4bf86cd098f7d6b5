guest_config:
  net0: {firewall: true}
guest_firewall:
  enable: true
  policy_in: DROP
  aliases:
    monitor: 192.0.2.9
  ipsets:
    admins: [192.0.2.0/28, 198.51.100.7]
  rules:
    - {type: in, action: ACCEPT, macro: SSH, source: +admins}
    - {type: in, action: ACCEPT, proto: tcp, dport: 9100, source: monitor, comment: Metrics}
    - {type: group, action: webservers}
