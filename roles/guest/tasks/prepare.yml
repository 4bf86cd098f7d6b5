---
# What few plans need before the disks. It is a file of its own so that the others skip one task, not three.
- name: Stop the guest
  steady.proxmox.guest_state:
    guest: "{{ lookup('steady.proxmox.role_result', 'stop').guest }}"
    state: stopped
  module_defaults:
    group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', 'guest_state') }}"
  register: guest_step_stop
  when: guest_result.work.stop

- name: Lift the protection  # noqa: fqcn[action]
  action: steady.proxmox.{{ guest_result.work.type }}_config
  args:
    guest: "{{ lookup('steady.proxmox.role_result', 'unprotect').guest }}"
    config: {protection: false}
    extra_config: {}
  module_defaults:
    group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', 'ct_config') }}"
  register: guest_step_unprotect
  when: guest_result.work.unprotect

- name: Place the guest
  steady.proxmox.guest_placement:
    guest: "{{ lookup('steady.proxmox.role_result', 'placement').guest }}"
  module_defaults:
    group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', 'guest_placement') }}"
  register: guest_step_placement
  when: guest_result.work.placement
