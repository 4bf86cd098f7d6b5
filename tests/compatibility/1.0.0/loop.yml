- name: Keep the build runners
  steady.proxmox.guest:
    name: "{{ item.name }}"
    clone: {source: debian-12}
    config: {cores: "{{ item.cores }}", onboot: true}
    state: started
  loop:
    - {name: runner1, cores: 2}
    - {name: runner2, cores: 8}
