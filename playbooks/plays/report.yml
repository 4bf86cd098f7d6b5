---
- name: Report
  hosts: "{{ lookup('steady.proxmox.fleet', 'reporting_hosts') }}"
  gather_facts: false
  strategy: linear  # no other strategy supports run_once
  tasks:
    - name: End the run
      delegate_to: localhost
      vars: {ansible_connection: local, ansible_become: false}
      block:
        - name: Report the guest's outcome
          steady.proxmox.fleet_report:
            part: verdict
      always:
        - name: Print the summary  # noqa: run-once[task]
          steady.proxmox.fleet_report:
            part: close
          run_once: true
          register: guest_fleet

        - name: Replace a guest_result that a task has set  # noqa: run-once[task]
          ansible.builtin.set_fact:
            guest_result: "{{ lookup('steady.proxmox.fleet', 'result', item) }}"
          loop: "{{ guest_fleet.registered | default([]) }}"
          delegate_to: "{{ item }}"
          delegate_facts: true
          run_once: true

- name: Leave each guest's result in guest_result
  hosts: "{{ lookup('steady.proxmox.fleet', 'planned') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Define guest_result  # noqa: run-once[task]
      ansible.builtin.include_vars: ../vars/result.yml
      run_once: true
