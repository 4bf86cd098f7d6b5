"""The simulator's identities as PROXMOX_* variables, the way an AWX credential delivers them."""

from tests.pvesim import PASSWORD, SECRET


def login(who, url="https://127.0.0.1:8006", ca_path=None):
    """`who` is root (the password login), admin (root's token), or the name of a token of ansible@pve."""
    where = {"PROXMOX_HOST": url, **({"PROXMOX_CA_PATH": str(ca_path)} if ca_path else {})}
    if who == "root":
        return {**where, "PROXMOX_USER": "root@pam", "PROXMOX_PASSWORD": PASSWORD}
    user = "root@pam" if who == "admin" else "ansible@pve"
    return {**where, "PROXMOX_TOKEN_ID": f"{user}!{who}", "PROXMOX_TOKEN_SECRET": SECRET}
