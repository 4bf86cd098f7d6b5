---
- name: Prune the guests that no host declares
  hosts: "{{ lookup('steady.proxmox.fleet', 'pruning_host') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Prune the guests one after another
      delegate_to: localhost
      vars: {ansible_connection: local, ansible_become: false}
      block:
        - name: Destroy the undeclared guest
          steady.proxmox.fleet_turn:
            part: change
            pruned: "{{ guest_step_pruned }}"
          loop: "{{ query('steady.proxmox.fleet', 'pruned') | flatten }}"
          loop_control: {loop_var: guest_step_pruned}
      rescue:
        - name: Leave the failure to the report
          ansible.builtin.meta: noop
