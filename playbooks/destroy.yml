---
- name: Find a guest that has left the inventory
  hosts: "{{ 'localhost:all' if lookup('steady.proxmox.fleet', 'guest_without_host') else '!all' }}"
  gather_facts: false
  strategy: linear
  tasks:
    # The host joins proxmox_guests for that group's connection. It stays in the inventory for later plays,
    # so its vmid and state are pinned.
    - name: Add a host for that guest
      ansible.builtin.add_host:
        name: "{{ lookup('steady.proxmox.fleet', 'guest_without_host') }}"
        groups: [proxmox_guests, proxmox_strays]
        guest_vmid: "{{ guest_vmid }}"
        guest_state: absent
      changed_when: false

- name: Plan the destruction of guests
  hosts: "{{ lookup('steady.proxmox.fleet', 'selected', 'destroy') }}"
  gather_facts: false
  serial: 1  # the first host that an import's `when` does not skip plans for all hosts
  strategy: linear
  tasks:
    - name: Plan the inventory
      steady.proxmox.fleet_plan:
        playbook: destroy
      delegate_to: localhost
      vars: {ansible_connection: local, ansible_become: false}

    - name: End the play, as one host has planned for all
      ansible.builtin.meta: end_play

- name: Change the guests
  ansible.builtin.import_playbook: plays/change.yml

- name: Report
  ansible.builtin.import_playbook: plays/report.yml
