# host_vars/web1.yml
guest_config:
  net0: {tag: 20}
