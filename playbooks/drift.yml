---
- name: Compare guests with their declarations
  # If the pattern matches nothing, any host will do to say so: an audit of no guest must not pass.
  hosts: "{{ guest_pattern if guest_matches else 'all:localhost' }}"
  gather_facts: false
  check_mode: true
  vars:
    ansible_connection: local
    ansible_become: false
    guest_pattern: "{{ guest_hosts | default('proxmox_guests', true) }}"
    guest_matches: "{{ query('ansible.builtin.inventory_hostnames', guest_pattern) }}"
    guest_drift_mode: "{{ guest_drift_undeclared | default('report', true) }}"
  tasks:
    - name: Require hosts  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: The inventory has no host in {{ guest_pattern }}, so nothing was audited. Check it, and guest_hosts.
      run_once: true
      when: guest_matches | length == 0

    - name: Check the options  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: guest_drift_undeclared must be report, fail or ignore.
      run_once: true
      when: guest_drift_mode not in ['report', 'fail', 'ignore']

    - name: Plan the guest
      steady.proxmox.guest_plan:
      vars: {guest_step: audit}
      delegate_to: localhost
      register: guest_result
      ignore_errors: true

    - name: Choose a host for each cluster  # noqa: run-once[task]
      steady.proxmox.drift_readers:
      run_once: true
      register: guest_readers

    - name: List the cluster's guests
      steady.proxmox.guest_info:
        node: ""
        pool: ""
        tags: ""
        type: ""
      vars: {guest_step: list}
      delegate_to: localhost
      register: guest_census
      ignore_errors: true
      when: inventory_hostname in guest_readers.hosts

    - name: Summary  # noqa: run-once[task]
      steady.proxmox.drift_report:
        # These are declared, whatever --limit says.
        hosts: "{{ groups.proxmox_guests | default([]) + guest_matches }}"
        undeclared: "{{ guest_drift_mode }}"
        html: "{{ guest_drift_html | default('', true) | trim }}"
      run_once: true
      register: guest_audit

    - name: Pass the summary on to a workflow  # noqa: run-once[task]
      ansible.builtin.set_stats:
        data:
          guest_drift: "{{ guest_audit.report }}"
        aggregate: false
      run_once: true

    - name: Judge each guest, then the fleet
      block:
        - name: Fail the guests that are not as declared
          ansible.builtin.fail:
            msg: Not as declared; see the summary.
          when: inventory_hostname in guest_audit.failing
      always:
        - name: Fail for the fleet as a whole  # noqa: run-once[task]
          ansible.builtin.fail:
            msg: "{{ guest_audit.problems | join(' ') }}"
          run_once: true
          when: guest_audit.problems | length > 0
