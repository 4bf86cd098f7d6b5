# A chain written by hand on guest_plan's documented results.
- name: Plan
  steady.proxmox.guest_plan:
    name: own1
    clone: {source: debian-12}
    config: {cores: 2}
    state: started
  register: plan
- name: Clone
  steady.proxmox.vm_clone: {guest: "{{ plan.guest }}", source: debian-12}
  when: plan.work.make
- name: Settings
  steady.proxmox.vm_config: {name: own1, config: {cores: 2}}
  when: plan.work.config
- name: Power
  steady.proxmox.guest_state: {name: own1, state: started, wait_for_ip: true}
  when: plan.work.state
  register: power
- name: Look at the results
  ansible.builtin.assert:
    that:
      - not (plan.work.stop or plan.work.unprotect or plan.work.placement or plan.work.disks)
      - power.guest.name == "own1" and power.guest.type == "vm" and power.guest.node == "pve1"
      - "power.changes == [{'key': 'power', 'before': 'stopped', 'after': 'running', 'effect': 'now'}]"
      - power.pending == [] and power.addresses == ["198.51.100.50"]
