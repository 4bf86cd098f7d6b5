---
- name: Check the options
  # If guest_hosts matches nothing, any host that --limit has left will do to say so.
  hosts: "{{ guest_hosts if guest_matches else 'all:localhost' }}"
  gather_facts: false
  vars:
    guest_state: absent
    guest_matches: "{{ query('ansible.builtin.inventory_hostnames', guest_hosts | default('!all', true)) }}"
    guest_terms: "{{ [guest_hosts | default('', true)] | flatten | join(',') | regex_replace('\\[.*?\\]', '') }}"
  tasks:
    # Ansible takes a pattern that names nothing, such as "," or "!web1", to start from all hosts.
    - name: Refuse to guess  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: destroy has no default. Name the hosts to destroy, as in -e guest_hosts=web1,web2.
      run_once: true
      when: guest_terms is not search('(^|[,:])\\s*[^,:!&\\s]')

    - name: Refuse hosts that the inventory lacks  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: guest_hosts selects no host, so nothing was destroyed. Check its spelling, and give it as an extra var.
      run_once: true
      when: ansible_play_hosts_all | difference(guest_matches) | length > 0

    - name: Refuse another state  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: The extra var guest_state contradicts this playbook. Leave it out.
      run_once: true
      when: guest_state != 'absent'

- name: Destroy guests and their volumes
  hosts: "{{ guest_hosts | default('!all', true) }}"
  gather_facts: false
  diff: true
  vars:
    guest_state: absent
  roles:
    - steady.proxmox.guest
