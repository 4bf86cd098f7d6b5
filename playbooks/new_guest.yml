---
# The answers are extra vars, which nothing overrides. So they have names of their own, not the role's.
- name: Declare a guest from a survey's answers
  hosts: "{{ 'all:localhost' if ansible_limit is defined else 'localhost' }}"
  connection: local
  gather_facts: false
  vars:
    new_name: "{{ new_guest_name | default('', true) | trim }}"
    new_type: "{{ new_guest_type | default('vm', true) }}"
    new_nic:
      bridge: "{{ new_guest_bridge | default('') }}"
      tag: "{{ new_guest_vlan | default('') }}"
    new_address:
      ip: "{{ new_guest_ip | default('') }}"
      gw: "{{ new_guest_gateway | default('') }}"
    new_disk: "{{ new_guest_disk | default('scsi0' if new_type == 'vm' else 'rootfs', true) }}"
    new_config:
      cores: "{{ new_guest_cores | default('') }}"
      memory: "{{ new_guest_memory | default('') }}"
      net0: "{{ new_nic | combine(new_address if new_type == 'ct' else {}) }}"
      ipconfig0: "{{ new_address if new_type == 'vm' else '' }}"
      sshkeys: "{{ new_guest_ssh_keys | default('') }}"
    new_declaration:
      guest_type: "{{ new_type }}"
      guest_clone:
        source: "{{ new_guest_template }}"
        node: "{{ new_guest_node | default('') }}"
        storage: "{{ new_guest_storage | default('') }}"
        full: true
      guest_disks: "{{ {new_disk: {'size': new_guest_disk_size}} if new_guest_disk_size | default('', true) else {} }}"
      guest_config: "{{ new_config | dict2items | rejectattr('value', 'in', ['', none]) | items2dict }}"
      guest_state: "{{ new_guest_state | default('started', true) }}"
  tasks:
    - name: Refuse a limit, which would leave the new host out  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: new_guest takes no --limit. Leave it out.
      run_once: true
      when: ansible_limit is defined

    - name: Require a name and a template
      ansible.builtin.fail:
        msg: Give new_guest_name (letters, digits, hyphens and dots) and new_guest_template.
      when: new_name is not match('[a-zA-Z0-9.-]+$') or new_guest_template | default('', true) | trim == ''

    - name: Refuse a name that the inventory has
      ansible.builtin.fail:
        msg: The inventory already has {{ new_name }}. Choose another name, or run the playbook apply for it.
      when: new_name | lower in (groups.all + groups | list + ['localhost']) | map('lower')

    # In proxmox_guests, so that it gets that group's connection and defaults.
    - name: Add the host
      ansible.builtin.add_host:
        name: "{{ new_name }}"
        groups: [proxmox_guests, proxmox_new_guest]
        guest_type: "{{ new_declaration.guest_type }}"
        guest_clone: "{{ new_declaration.guest_clone }}"
        guest_create:
        guest_pool: "{{ new_guest_pool | default(omit, true) }}"
        guest_disks: "{{ new_declaration.guest_disks }}"
        guest_config: "{{ new_declaration.guest_config }}"
        guest_state: "{{ new_declaration.guest_state }}"
        guest_answers: "{{ new_declaration }}"
      changed_when: false

- name: Make the guest
  hosts: proxmox_new_guest
  gather_facts: false
  pre_tasks:
    - name: Refuse variables that overrule the answers
      ansible.builtin.fail:
        msg: >-
          Other variables would overrule the answers, so nothing was made. Remove what is left of
          host_vars/{{ inventory_hostname }} and any extra var among {{ guest_answers | join(', ') }}.
      when: query('ansible.builtin.vars', *guest_answers) != guest_answers.values() | list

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

    - name: Refuse a guest that exists
      ansible.builtin.fail:
        msg: >-
          {{ inventory_hostname }} exists already (vmid {{ guest_preview.guest.vmid }}) and was left alone. Choose
          another name. To finish a guest that an earlier run began, set new_guest_existing to update.
      when:
        - not guest_preview.work.make
        - new_guest_existing | default('') != 'update'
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
