# Puts the shared edits on an NFS export that uid 1000 may write:
#   make compose-up NFS_SERVER=192.0.2.10 NFS_EXPORT=/export/edits
volumes:
  shared-edits:
    # A name of its own, since Docker would silently reuse a plain volume.
    name: ${COMPOSE_PROJECT_NAME:-zkfc}_shared-edits-nfs
    driver_opts:
      type: nfs
      o: addr=${NFS_SERVER:?give the NFS server's address},rw,hard,${NFS_OPTIONS:-vers=4.2}
      device: :${NFS_EXPORT:?give the exported path}
