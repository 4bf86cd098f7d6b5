# inventory/host_vars/web1.yml
guest_clone: {source: debian-12}
guest_config: {cores: 2}
guest_state: started
