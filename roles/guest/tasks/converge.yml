---
# The plan has shown the diff. Each step hands its `guest` to the next one that runs.
- name: Apply the plan on the controller
  delegate_to: localhost
  diff: false
  vars:
    ansible_connection: local
    ansible_become: false
    guest_kind: "{{ guest_type | default('', true) | trim | default('vm', true) }}"
    guest_maker: "{{ guest_kind }}_{{ 'create' if guest_create | default(none) is mapping else 'clone' }}"
    guest_known: "{{ guest_made.guest | default(guest_result.guest) }}"
    guest_moved: "{{ guest_placed.guest | default(guest_known) }}"
  block:
    - name: Make the guest  # noqa: fqcn[action]
      action: steady.proxmox.{{ guest_maker }}
      args:
        guest: "{{ guest_result.guest }}"
      module_defaults:
        group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', guest_maker) }}"
      register: guest_made
      when: guest_result.work.make

    - name: Stop the guest
      steady.proxmox.guest_state:
        guest: "{{ guest_known }}"
        state: stopped
      module_defaults:
        group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', 'guest_state') }}"
      register: guest_stopped
      when: guest_result.work.stop

    - name: Lift the protection  # noqa: fqcn[action]
      action: steady.proxmox.{{ guest_kind }}_config
      args:
        guest: "{{ guest_known }}"
        config: {protection: false}
        extra_config: {}
      module_defaults:
        group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', 'ct_config') }}"
      register: guest_unprotected
      when: guest_result.work.unprotect

    - name: Place the guest
      steady.proxmox.guest_placement:
        guest: "{{ guest_known }}"
      module_defaults:
        group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', 'guest_placement') }}"
      register: guest_placed
      when: guest_result.work.placement

    - name: Apply the disks  # noqa: fqcn[action]
      action: steady.proxmox.{{ guest_kind }}_disks
      args:
        guest: "{{ guest_moved }}"
      module_defaults:
        group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', guest_kind ~ '_disks') }}"
      register: guest_fitted
      when: guest_result.work.disks

    - name: Apply the settings  # noqa: fqcn[action]
      action: steady.proxmox.{{ guest_kind }}_config
      args:
        guest: "{{ guest_moved }}"
      module_defaults:
        group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', guest_kind ~ '_config') }}"
      register: guest_configured
      when: guest_result.work.config

    - name: Apply the state
      steady.proxmox.guest_state:
        guest: "{{ guest_configured.guest | default(guest_moved) }}"
      module_defaults:
        group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', 'guest_state') }}"
      register: guest_finished
      when: guest_result.work.state

- name: Record the result
  ansible.builtin.set_fact:
    guest_result: "{{ guest_result | combine(guest_outcome | dict2items | selectattr('key', 'in', guest_final) | items2dict) }}"
  vars:
    guest_final: [guest, pending, addresses]
    guest_outcome: >-
      {{ [guest_made, guest_stopped, guest_unprotected, guest_placed, guest_fitted, guest_configured, guest_finished]
         | selectattr('guest', 'defined') | last | default({}) }}
