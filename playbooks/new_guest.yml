---
# A survey's answers are extra vars, which nothing can override. So they do not use the role's variable names.
- name: Declare a guest from a survey's answers
  hosts: "{{ 'all:localhost' if ansible_limit is defined else 'localhost' }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Read the answers  # noqa: run-once[task]
      steady.proxmox.new_guest:
      run_once: true
      register: guest_asked

    # The host joins proxmox_guests for that group's connection and defaults.
    - name: Add the host
      ansible.builtin.add_host:
        name: "{{ guest_asked.name }}"
        groups: [proxmox_guests, proxmox_new_guest]
        guest_type: "{{ guest_asked.declaration.guest_type }}"
        guest_clone: "{{ guest_asked.declaration.guest_clone }}"
        guest_create:
        guest_owner:  # no host will declare it, so an owner would prune it
        guest_pre_tasks: []  # these are for the declared guests
        guest_post_tasks: []
        guest_vmid: "{{ guest_asked.declaration.guest_vmid | default(omit) }}"
        guest_pool: "{{ guest_asked.declaration.guest_pool | default(omit) }}"
        guest_disks: "{{ guest_asked.declaration.guest_disks }}"
        guest_config: "{{ guest_asked.declaration.guest_config }}"
        guest_state: "{{ guest_asked.declaration.guest_state }}"
      changed_when: false

- name: Create the guest
  hosts: proxmox_new_guest[-1]  # an earlier import's guest is still in the group
  gather_facts: false
  pre_tasks:
    - name: Look for a guest of that name
      steady.proxmox.guest_plan:
      delegate_to: localhost
      diff: false
      vars:
        ansible_connection: local
        ansible_become: false
        guest_step: plan
      register: guest_preview
      changed_when: false

    - name: Refuse a guest that exists, and variables that overrule the answers
      steady.proxmox.new_guest:
        planned: "{{ guest_preview }}"
  roles:
    - steady.proxmox.guest
  post_tasks:
    - name: Pass the guest on to a workflow
      ansible.builtin.set_stats:
        data:
          guest_new:
            name: "{{ inventory_hostname }}"
            vmid: "{{ guest_result.guest.vmid }}"
            node: "{{ guest_result.guest.node }}"
            addresses: "{{ guest_result.addresses | default([]) }}"
        aggregate: false
