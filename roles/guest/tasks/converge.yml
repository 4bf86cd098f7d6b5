---
# The plan has shown the diff. Each step hands its `guest` to the next one that runs.
- name: Apply the plan on the controller
  delegate_to: localhost
  diff: false
  vars:
    ansible_connection: local
    ansible_become: false
    guest_own_address: "{{ hostvars[inventory_hostname].ansible_host | default(inventory_hostname) }}"
  block:
    - name: Make the guest  # noqa: fqcn[action]
      action: steady.proxmox.{{ guest_result.work.type }}_{{ guest_result.work.way }}
      args:
        guest: "{{ guest_result.guest }}"
      module_defaults:
        group/steady.proxmox.role: >-
          {{ lookup('steady.proxmox.role_options', guest_result.work.type ~ '_' ~ guest_result.work.way) }}
      register: guest_step_make
      when: guest_result.work.make

    - name: Stop, unprotect or place the guest
      ansible.builtin.include_tasks: prepare.yml
      when: guest_result.work.stop or guest_result.work.unprotect or guest_result.work.placement

    - name: Apply the disks  # noqa: fqcn[action]
      action: steady.proxmox.{{ guest_result.work.type }}_disks
      args:
        guest: "{{ lookup('steady.proxmox.role_result', 'disks').guest }}"
      module_defaults:
        group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', guest_result.work.type ~ '_disks') }}"
      register: guest_step_disks
      when: guest_result.work.disks

    - name: Apply the settings  # noqa: fqcn[action]
      action: steady.proxmox.{{ guest_result.work.type }}_config
      args:
        guest: "{{ lookup('steady.proxmox.role_result', 'config').guest }}"
      module_defaults:
        group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', guest_result.work.type ~ '_config') }}"
      register: guest_step_config
      when: guest_result.work.config

    - name: Apply the state
      steady.proxmox.guest_state:
        guest: "{{ lookup('steady.proxmox.role_result', 'state').guest }}"
      module_defaults:
        group/steady.proxmox.role: "{{ lookup('steady.proxmox.role_options', 'guest_state') }}"
      register: guest_step_state
      # Under ignore_errors too, a guest that is half done stays unstarted.
      when: guest_result.work.state and lookup('steady.proxmox.role_result', 'state') is not failed

- name: Record the result
  ansible.builtin.set_fact:
    guest_result: "{{ lookup('steady.proxmox.role_result', 'end') }}"
