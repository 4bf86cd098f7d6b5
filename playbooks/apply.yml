---
- name: Bring guests to their declared state
  hosts: "{{ guest_hosts | default('proxmox_guests', true) }}"
  gather_facts: false
  serial: "{{ guest_serial | default(0, true) }}"
  max_fail_percentage: "{{ 0 if guest_rolling | bool else 100 }}"
  vars:
    guest_rolling: "{{ guest_serial | default(0, true) | string != '0' }}"
  tasks:
    # Chosen while the play is read, as even a skipped task costs a process for each host.
    - name: Apply the declarations
      ansible.builtin.import_tasks: "tasks/{{ 'rolling' if guest_rolling | bool else 'role' }}.yml"
