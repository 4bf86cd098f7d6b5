---
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory
        - --diff
scenario:
  test_sequence:
    - create
    - converge
    - idempotence
    - side_effect  # drift
    - check
    - converge  # repair
    - verify
    - destroy
  check_sequence: [create, converge, side_effect, check, destroy]
  converge_sequence: [create, converge]
  create_sequence: [create]
  destroy_sequence: [destroy]
