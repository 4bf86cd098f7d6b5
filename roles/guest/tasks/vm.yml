---
# A skipped task costs a process too. So the tags drop a step that no host needs, and the rare ones are in files that
# only their guests include.
- name: Clone the VM
  steady.proxmox.vm_clone:
  vars: {guest_step: clone}
  register: guest_step_clone
  when: guest_result.work.steps.clone
  tags: "{{ guest_step_tags.steps.clone }}"

- name: Create, restore, stop or move the VM first
  ansible.builtin.include_tasks: vm_prepare.yml
  when: guest_result.work.before.disks
  tags: "{{ guest_step_tags.before.disks }}"

- name: Add, grow, move and remove disks
  steady.proxmox.vm_disks:
  vars: {guest_step: disks}
  register: guest_step_disks
  when: guest_result.work.steps.disks
  tags: "{{ guest_step_tags.steps.disks }}"

- name: Set the VM's firewall
  steady.proxmox.guest_firewall:
  vars: {guest_step: firewall}
  register: guest_step_firewall
  when: guest_result.work.steps.firewall
  tags: "{{ guest_step_tags.steps.firewall }}"

- name: Set the boot order, onboot and the other settings
  steady.proxmox.vm_config:
  vars: {guest_step: config}
  register: guest_step_config
  when: guest_result.work.steps.config
  tags: "{{ guest_step_tags.steps.config }}"

- name: Set backup and replication jobs
  ansible.builtin.include_tasks: jobs.yml
  when: guest_result.work.before.state
  tags: "{{ guest_step_tags.before.state }}"

- name: Bring the VM to its state
  steady.proxmox.guest_state:
  vars: {guest_step: state}
  register: guest_step_state
  when: guest_result.work.steps.state
  tags: "{{ guest_step_tags.steps.state }}"

- name: Set HA and snapshots
  ansible.builtin.include_tasks: ha_and_snapshots.yml
  when: guest_result.work.before.finish
  tags: "{{ guest_step_tags.before.finish }}"

# Not imported from a file: older cores cannot do that below an include whose file is chosen by host.
- name: Verify the guest against its whole declaration
  steady.proxmox.guest:
  vars: {guest_step: finish}
  register: guest_step_finish

- name: Leave what was done in guest_result
  ansible.builtin.set_fact:
    guest_result: "{{ guest_step_finish.whole }}"
  tags: "{{ guest_step_tags.result }}"
