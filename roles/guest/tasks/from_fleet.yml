---
# For the playbooks, which have planned all hosts in one task. Their guest_result is read from where the plans are kept,
# and the last step writes it there. The tags drop a task that no host needs.
- name: Plan the guest
  steady.proxmox.guest_plan:
  delegate_to: localhost
  vars:
    guest_step: plan
    ansible_connection: local
    ansible_become: false
  tags: ["{{ lookup('steady.proxmox.fleet', 'showing_tags') }}"]

- name: Carry out the plan
  ansible.builtin.include_tasks:
    file: "{{ guest_result.work.tasks }}"
    apply:
      delegate_to: localhost
      diff: false  # the plan has shown it
      vars:
        ansible_connection: local
        ansible_become: false
  vars:
    guest_result: "{{ lookup('steady.proxmox.fleet', 'result') }}"
    guest_step_tags: "{{ lookup('steady.proxmox.step_tags') }}"
  when: guest_result.work.tasks != ''

- name: Replace the guest_result of an earlier play
  ansible.builtin.set_fact:
    guest_result: "{{ lookup('steady.proxmox.fleet', 'result') }}"
  tags: ["{{ lookup('steady.proxmox.fleet', 'replacing_tags') }}"]
