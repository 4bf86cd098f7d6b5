guest_clone: {source: debian-12}
guest_config: {agent: true}
guest_state: started
guest_wait_for_cloud_init: true
