guest_clone: {source: debian-13}
guest_build: "2026-12"
guest_rebuild: if_outdated
