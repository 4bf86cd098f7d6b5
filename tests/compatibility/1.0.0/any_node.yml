guest_clone: {source: debian-12}
guest_node: [pve1, pve2]  # or auto, for any node
guest_config: {memory: 4096}
