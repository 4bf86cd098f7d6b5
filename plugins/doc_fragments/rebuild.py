# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  build:
    description:
      - Any line of text that stands for the guest's system image, such as a date. It is recorded as a marked line of
        the description when the guest is cloned or created, and when its rebuild ends. V(absent) removes it.
      - A guest with another build is outdated. One without the line is unknown, and so is one that was rolled back to a
        former system disk outside this collection. Unless either is rebuilt, C(build) is listed in RV(pending).
      - A restored guest has the build of its backup.
    type: str
    version_added: 1.0.0
  rebuild:
    description:
      - V(if_outdated) replaces an outdated guest's boot disk, EFI and TPM state with those of the source in O(clone).
        Without one, the source is a disk's C(import_from) in O(disks), or C(ostemplate). See O(rebuild_disks) for a
        source with more disks.
      - The guest keeps all else, and a slot that O(disks) declares with C(volume), C(borrow), C(path), C(iso) or a
        C(state) other than V(present). A running guest is shut down and started, whatever C(restart) says.
      - A new disk has the options of its predecessor, and at least its size. It is on the declared storage, or else on
        that of its predecessor. It depends on its template only if its predecessor did, or with C(full) as V(false).
      - The disks come from a spare guest, C(steady-rebuild-VMID), which is made in the guest's pool and then
        destroyed. Its id is one of the highest free ones of O(vmid_range), or else of the datacenter's range. A login
        that may not read that range takes one just below 1000000.
      - If Proxmox carries out an unanswered clone only after its repeat has been used and destroyed, a stopped spare is
        left. It holds no data of the guest, and C(drift) lists it as undeclared.
      - A rebuild that was cut is finished by the next run. If another build or source is declared by then, and no disk
        has been swapped, it is given up.
      - Settings are kept too, so a source with another C(bios), or a container's with another C(ostype) or C(arch), is
        refused until that key is declared.
      - A protected guest and a template are refused.
    type: str
    choices: [never, if_outdated]
    default: never
    version_added: 1.0.0
  rebuild_unknown:
    description: Whether O(rebuild=if_outdated) also rebuilds a guest whose build is unknown. Otherwise that is refused.
    type: bool
    default: false
    version_added: 2.0.0
  rebuild_disks:
    description:
      - The slots that hold the system, as a list, for a source with several disks. The guest keeps its other disks.
        The boot disk and the EFI and TPM state are always replaced, and an empty slot gets the source's disk.
      - By default a further disk is replaced if the guest's present build supplied it, and kept if O(disks) declares it
        and no build is known to have supplied it. In any other case the rebuild is refused, as it is for a supplied
        disk that has been resized, or is declared with both C(size) and C(storage).
    type: raw
    version_added: 2.0.0
  rebuild_discard:
    description:
      - Whether a rebuild destroys the former system disks, after any wait for the new system. Otherwise they stay as
        C(unusedN).
      - It is refused while a snapshot holds one of them. Those of an earlier rebuild are left alone.
    type: bool
    default: false
    version_added: 1.0.0
"""
