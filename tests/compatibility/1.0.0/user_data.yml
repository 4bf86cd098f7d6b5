guest_clone: {source: debian-12}
guest_config:
  ciuser: ops
  ipconfig0: {ip: 192.0.2.20/24, gw: 192.0.2.1}
  agent: true
guest_user_data:
  packages: [nginx, qemu-guest-agent]
  write_files:
    - {path: /etc/app/token, content: "{{ vault_app_token }}", permissions: "0600"}
  runcmd: [systemctl start qemu-guest-agent]
guest_user_data_storage: local
guest_state: started
