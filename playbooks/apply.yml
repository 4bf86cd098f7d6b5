---
- name: Bring guests to their declared state
  hosts: "{{ guest_hosts | default('proxmox_guests', true) }}"
  gather_facts: false
  serial: "{{ guest_batches if guest_rolling | bool else 0 }}"
  max_fail_percentage: "{{ 0 if guest_rolling | bool else 100 }}"
  vars:
    guest_batches: "{{ [guest_serial | default('', true)] | flatten | map('trim') | reject('in', ['', '0']) | list }}"
    guest_rolling: "{{ guest_batches | length > 0 and guest_batches | reject('match', '[1-9][0-9]*%?$') | list == [] }}"
  tasks:
    # Chosen while the play is read, as even a skipped task costs a process for each host.
    - name: Apply the declarations
      ansible.builtin.import_tasks: "tasks/{{ 'rolling' if guest_rolling | bool else 'at_once' }}.yml"
