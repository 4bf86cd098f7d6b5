---
- name: Bring guests to their declared state
  hosts: "{{ guest_hosts | default('proxmox_guests', true) }}"
  gather_facts: false
  serial: "{{ guest_serial | default(0, true) }}"
  max_fail_percentage: "{{ 0 if guest_rolling | bool else 100 }}"
  vars:
    guest_rolling: "{{ guest_serial | default(0, true) | string != '0' }}"
  pre_tasks:
    # Chosen while the play is read, as even a skipped task costs a process for each host.
    - name: Prepare a rolling change
      ansible.builtin.import_tasks: "tasks/{{ 'rolling' if guest_rolling | bool else 'nothing' }}.yml"
  tasks:
    - name: Apply the declaration
      ansible.builtin.import_role:
        name: steady.proxmox.guest
        rolespec_validate: false  # a task for each host, and guest_plan checks all the same
