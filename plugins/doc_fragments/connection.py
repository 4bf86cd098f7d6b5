# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What every module's documentation shares."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  api_host:
    description:
      - The address of a cluster node, or of several for failover. Write a name, C(name:port), an IPv6 address or an
        C(https://) URL.
      - Required, either here or in E(PROXMOX_HOST).
      - Give several nodes as a list or separated by commas. If the node in use becomes unreachable or loses quorum, the
        task continues with the next one.
      - All addresses must belong to one cluster. This is checked at the start, or when an address first answers. No
        credentials are sent to an address whose certificate fails validation. An address that hangs delays the task by
        one O(api_timeout), and one that accepts no connection by 5 seconds.
      - With several addresses, each task checks the quorum with two reads every 15 seconds. If the login lacks
        C(Sys.Audit) on C(/), the task prefers the node that sees the most other nodes online. If no node has quorum,
        the task waits for it and then fails. A task that runs as a separate process, as with C(async), starts again
        from the first address.
    type: raw
  api_port:
    description: The API's port, unless O(api_host) includes one. Falls back to E(PROXMOX_PORT), then to 8006.
    type: int
  api_user:
    description:
      - The user with its realm, such as V(ansible@pve). Falls back to E(PROXMOX_USER).
      - Not needed if O(api_token_id) includes the user.
    type: str
  api_password:
    description:
      - The user's password. Falls back to E(PROXMOX_PASSWORD).
      - Proxmox accepts some changes, such as host devices, only from C(root@pam) logged in with a password.
    type: str
  api_totp_secret:
    description:
      - The user's TOTP secret, in Base32 or as an C(otpauth://) URL. Falls back to E(PROXMOX_TOTP_SECRET). An API token
        does not need one.
      - Proxmox accepts each code only once, so all tasks and runs by one user on one machine share a login ticket for
        up to an hour. The ticket is kept in the temporary directory, encrypted with the password and the TOTP secret.
      - Requires the Python package C(cryptography), which Ansible installs.
    type: str
  api_token_id:
    description: The name of an API token, alone or as C(user@realm!name). Falls back to E(PROXMOX_TOKEN_ID).
    type: str
  api_token_secret:
    description: The token's secret. Falls back to E(PROXMOX_TOKEN_SECRET).
    type: str
  validate_certs:
    description: Whether to validate the server's certificate. Falls back to E(PROXMOX_VALIDATE_CERTS), then to V(true).
    type: bool
  ca_path:
    description:
      - The file of the CA certificate to trust, such as a copy of C(/etc/pve/pve-root-ca.pem). Falls back to
        E(PROXMOX_CA_PATH).
      - Give an absolute path, as the working directory depends on where the task runs.
    type: path
  api_fingerprint:
    description:
      - The SHA-256 fingerprint of the server's certificate, as C(pvenode cert info) prints it.
        Falls back to E(PROXMOX_FINGERPRINT).
      - Only that certificate is then trusted, regardless of O(validate_certs) and O(ca_path).
      - If O(api_host) has several addresses, give their fingerprints in the same order, as a list or separated by
        commas. A single fingerprint applies to all of them.
    type: raw
  api_headers:
    description:
      - HTTP headers for a proxy in front of the API, as a mapping of names to values. Every value is treated as a
        secret.
      - >-
        Falls back to E(PROXMOX_HEADERS). As text, write either JSON or one C(Name: value) on each line.
      - You cannot set C(Authorization) together with an API token, which uses that header.
    type: raw
  api_timeout:
    description:
      - The time to wait for one response, in seconds. Falls back to E(PROXMOX_API_TIMEOUT), then to 60. An address from
        which Proxmox has not answered yet gets only 10 seconds.
      - A request is retried after a dropped connection, the status 595 or 596, or a proxy's error such as 429, 502 or
        524. A write is retried with the same digest or id, so it takes effect only once. An expired ticket is renewed.
        A rejected password or token is never retried.
    type: int
  wait_timeout:
    description:
      - The longest time to wait for a Proxmox task, a lock or an IP address, in seconds.
      - An operation that fails because of a lock or a lost quorum is retried for this long. If the guest was edited or
        migrated in the meantime, it is planned again. A Proxmox task that ends with warnings counts as successful, and
        Ansible shows the warnings.
    type: int
    default: 1800
attributes:
  check_mode:
    description: Reports what a real run would do, and sends only read requests.
    support: full
  action_group:
    description: Takes its connection from C(module_defaults) under C(group/steady.proxmox.all).
    support: full
    membership: [steady.proxmox.all]
  async:
    description: Can run with the C(async) keyword.
    support: full
requirements:
  - Proxmox VE 8 or 9
  - proxmoxer
  - requests
notes:
  - An option that is null or empty counts as not given.
  - Credentials in options take precedence over those in the environment. If one place has both, the token takes
    precedence over the password.
  - >-
    The modules use only the API. Run them on the controller, with C(delegate_to: localhost) in a play whose hosts are
    guests.
  - Secrets are masked in all output. Ansible masks any text that equals one, so with the password C(ubuntu), the name
    C(ubuntu-1) is shown as C(********-1).
  - Do not pass a secret with the keyword C(environment). Ansible prints it at C(-vvv) for a task that runs as a
    separate process.
"""
